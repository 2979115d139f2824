<package format="3">
  <name>PACKAGE</name>
  <version>0.0.0</version>
  <description>Types for the tests of phy-console</description>
  <maintainer email="nobody@example.com">phy-console</maintainer>
  <license>MIT</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
