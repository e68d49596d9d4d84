<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by Muster. Only a login shell has the command `module`. -->
<channel name="xfce4-terminal" version="1.0">
  <property name="command-login-shell" type="bool" value="true"/>
</channel>
