<?xml version="1.0" encoding="UTF-8"?>
<!-- For the segmenter, where ROS is limited to localhost. It sends through 64 MiB of shared memory,
     but asks for its input over UDP, which bypasses the small shared memory of a camera with default settings.
     It needs net.core.rmem_max of 4 MiB or more. -->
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
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      <!-- A slow link then drops packets instead of holding up the publisher. -->
      <non_blocking_send>true</non_blocking_send>
      <!-- Linux caps these at net.core.wmem_max and net.core.rmem_max. -->
      <sendBufferSize>16777216</sendBufferSize>
      <receiveBufferSize>16777216</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="seg_ros" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></defaultUnicastLocatorList>
      <userTransports>
        <transport_id>large_shm</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
