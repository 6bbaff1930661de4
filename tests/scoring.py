from seg_core.evaluation.confusion import Confusion


def evaluate(predict, samples, class_names):
    confusion = Confusion(class_names)
    for sample in samples:
        rgb, truth = sample.read()
        confusion.add(truth, predict(rgb))
    return confusion
