<?xml version="1.0" encoding="UTF-8"?>
<extension type="plugin" group="system" method="upgrade">
    <name>System - phpClaw Connector ({{name}})</name>
    <description>Lets one phpClaw Admin console read {{address}}. It changes nothing. Enable it under System, Plugins; disable it to end that access.</description>
    <author>phpClaw Admin</author>
    <version>{{version}}</version>
    <license>MIT</license>
    <files>
        <folder plugin="phpclaw{{id}}">services</folder>
        <filename>Connector.php</filename>
        <filename>Database.php</filename>
        <filename>Joomla.php</filename>
        <filename>Statement.php</filename>
        <filename>site.php</filename>
    </files>
</extension>
