<?xml version="1.0" encoding="utf-8"?>
<dataset mmdvln_format="1" points="5">
  <images>
    <image file="pts/a.png">
      <box left="10" top="12" width="12" height="12" group="a" markup="mtfl5" exact="10.5 12.0 21.0 23.0">
        <part name="0" x="10" y="12" exact="10.5 12.0" />
        <part name="1" x="21" y="12" exact="21.0 12.25" />
        <part name="2" x="16" y="17" covered="1" />
        <part name="3" x="12" y="23" />
        <part name="4" x="20" y="23" />
      </box>
    </image>
  </images>
</dataset>
