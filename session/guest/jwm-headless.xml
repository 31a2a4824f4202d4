<?xml version="1.0"?>
<!-- The window manager of a headless session: no taskbar, no frames and no keys of its own. -->
<JWM>
	<StartupCommand>printf R &gt;&amp;3</StartupCommand>

	<Desktops width="1" height="1">
		<Background type="solid">#ffffff</Background>
	</Desktops>

	<Group>
		<Option>noborder</Option>
		<Option>notitle</Option>
		<Option>noturgent</Option>
	</Group>

	<Group>
		<Class>^Chromium</Class>
		<Type>normal</Type>
		<Option>fullscreen</Option>
	</Group>

	<FocusModel>click</FocusModel>
	<PopupStyle enabled="false"/>
</JWM>
