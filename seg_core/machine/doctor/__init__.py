"""`seg doctor`. Libraries are imported inside the checks, so that it starts however broken they are."""
