<?xml version="1.0"?>
<!-- jwm starts no program itself. It writes a letter to descriptor 3, and desktop.c acts on it. -->
<JWM>
	<StartupCommand>printf R &gt;&amp;3</StartupCommand>

	<!--
	When a button of the tray is pressed, jwm 2.4 drops the clicks that are already queued. An
	"exec:" button waits for the release, so a click with no pause in it would do nothing and
	leave the pointer grabbed. A menu is built on the press, and one that is empty never shows.
	-->
	<RootMenu onroot="b" dynamic="exec:printf B &gt;&amp;3; echo '&lt;JWM/&gt;'"/>
	<RootMenu onroot="t" dynamic="exec:printf T &gt;&amp;3; echo '&lt;JWM/&gt;'"/>

	<Tray x="0" y="-1" height="28" autohide="off">
		<Spacer width="8"/>
		<TrayButton label="Browser">root:b</TrayButton>
		<Spacer width="16"/>
		<TrayButton label="Terminal">root:t</TrayButton>
		<Spacer width="16"/>
		<TaskList maxwidth="240"/>
	</Tray>

	<Desktops width="1" height="1">
		<Background type="solid">#3b4252</Background>
	</Desktops>

	<!-- The browser's tabs are title enough. -->
	<Group>
		<Class>^Chromium</Class>
		<Option>nomaxborder</Option>
		<Option>nomaxtitle</Option>
	</Group>

	<Group>
		<Class>Lxterminal</Class>
		<Option>centered</Option>
	</Group>

	<!-- A window that asks for attention would make its button blink for ever. -->
	<Group>
		<Option>noturgent</Option>
	</Group>

	<FocusModel>click</FocusModel>
	<MoveMode coordinates="off">opaque</MoveMode>
	<ResizeMode coordinates="off">opaque</ResizeMode>
	<PopupStyle enabled="false"/>

	<WindowStyle>
		<Font>Sans-10</Font>
		<Width>3</Width>
		<Height>24</Height>
		<Corner>0</Corner>
		<Foreground>#c0c6d0</Foreground>
		<Background>#4c566a</Background>
		<Opacity>1.0</Opacity>
		<Active>
			<Foreground>#ffffff</Foreground>
			<Background>#2e3440</Background>
		</Active>
	</WindowStyle>
	<TrayStyle>
		<Font>Sans-10</Font>
		<Foreground>#eceff4</Foreground>
		<Background>#242933</Background>
		<Outline>#242933</Outline>
		<Active>
			<Foreground>#ffffff</Foreground>
			<Background>#4c566a</Background>
		</Active>
	</TrayStyle>
	<MenuStyle>
		<Font>Sans-10</Font>
		<Foreground>#eceff4</Foreground>
		<Background>#242933</Background>
		<Active>
			<Foreground>#ffffff</Foreground>
			<Background>#4c566a</Background>
		</Active>
	</MenuStyle>

	<!-- Every other key belongs to the applications. -->
	<Key mask="A" key="Tab">nextstacked</Key>
	<Key mask="A" key="F4">close</Key>
	<Key key="Up">up</Key>
	<Key key="Down">down</Key>
	<Key key="Return">select</Key>
	<Key key="Escape">escape</Key>

	<Mouse context="title" button="1">move</Mouse>
	<Mouse context="title" button="11">maximize</Mouse>
	<Mouse context="border" button="1">resize</Mouse>
	<Mouse context="close" button="-1">close</Mouse>
	<Mouse context="maximize" button="-1">maximize</Mouse>
	<Mouse context="minimize" button="-1">minimize</Mouse>
</JWM>
