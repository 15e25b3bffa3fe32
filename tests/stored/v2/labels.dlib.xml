<?xml version="1.0" encoding="utf-8"?>
<dataset mmdvln_format="2" points="5">
  <images>
    <image file="pts/a.png">
      <box left="-6" top="2" width="30" height="30" group="a" markup="mtfl5">
        <part name="0" x="-6" y="31" />
        <part name="1" x="12" y="2" exact="12.25 2.0" />
        <part name="2" x="17" y="7" covered="1" />
        <part name="3" x="23" y="11" />
        <part name="4" x="23" y="3" />
      </box>
    </image>
  </images>
</dataset>
