<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with 64 MiB of shared memory for camera frames, and UDP for other hosts.
     To use it: export FASTRTPS_DEFAULT_PROFILES_FILE=<this file> -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shm</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <!-- A slow link then drops packets instead of holding up the publisher. -->
      <non_blocking_send>true</non_blocking_send>
      <!-- Linux caps these at net.core.wmem_max and net.core.rmem_max. -->
      <sendBufferSize>16777216</sendBufferSize>
      <receiveBufferSize>16777216</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="seg_ros" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shm</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
