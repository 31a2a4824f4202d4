# shellcheck shell=sh disable=SC2034
# Debian's packages for sessions. `deskbox image build` puts them in an image, and
# scripts/install-deps on a host whose /usr the sessions use.

# In every image, beside apt and the essential ones.
BASE_PACKAGES="ca-certificates sudo"

# With --desktop: the screen, the browser, their fonts and locales, and the usual tools.
DESKTOP_PACKAGES="
	xvfb x11-xkb-utils xkb-data jwm lxterminal chromium libgtk-3-0 locales-all tzdata
	fonts-dejavu-core fonts-liberation fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji
	curl git netbase procps python3-pip python3-venv"
