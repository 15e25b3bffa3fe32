<?xml version="1.0" encoding="utf-8"?>
<annotations mmdvln_format="1">
  <version>1.1</version>
  <meta>
    <task>
      <labels>
        <label>
          <name>face</name>
          <type>skeleton</type>
        </label>
        <label>
          <name>1</name>
          <type>points</type>
          <parent>face</parent>
        </label>
        <label>
          <name>2</name>
          <type>points</type>
          <parent>face</parent>
        </label>
        <label>
          <name>3</name>
          <type>points</type>
          <parent>face</parent>
        </label>
        <label>
          <name>4</name>
          <type>points</type>
          <parent>face</parent>
        </label>
        <label>
          <name>5</name>
          <type>points</type>
          <parent>face</parent>
        </label>
        <label>
          <name>box</name>
          <type>rectangle</type>
        </label>
      </labels>
    </task>
  </meta>
  <image id="0" name="pts/a.png" width="32" height="32">
    <skeleton label="face" source="manual" occluded="0" z_order="0" group_id="1" group="a" markup="mtfl5">
      <points outside="0" occluded="0" label="1" source="manual" points="10.5,12.0" />
      <points outside="0" occluded="0" label="2" source="manual" points="21.0,12.25" />
      <points outside="0" occluded="1" label="3" source="manual" points="16.0,17.0" />
      <points outside="0" occluded="0" label="4" source="manual" points="12.0,23.0" />
      <points outside="0" occluded="0" label="5" source="manual" points="20.0,23.0" />
    </skeleton>
  </image>
</annotations>
