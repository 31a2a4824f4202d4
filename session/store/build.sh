# shellcheck shell=sh
# The steps of `deskbox image build`, each run by builder.c as `sh -c SCRIPT sh STEP ARGUMENT...`
# after packages.sh. Descriptor 3 is the step's input or output.
set -eu

# sources SUITE [MIRROR...]
sources() {
	suite=$1
	shift
	signed="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
	if [ $# = 0 ]; then
		echo "deb $signed http://deb.debian.org/debian $suite main"
		case $suite in sid | unstable) return ;; esac
		echo "deb $signed http://deb.debian.org/debian $suite-updates main"
		echo "deb $signed http://deb.debian.org/debian-security $suite-security main"
	fi

	# With file:, dpkg would look for the packages inside the new root.
	for mirror; do
		case $mirror in
		"deb "*) printf '%s\n' "$mirror" ;;
		*) printf '%s\n' "deb $signed $mirror $suite main" ;;
		esac
	done | sed 's| file:| copy:|'
}

# bootstrap ROOT SUITE PACKAGES [MIRROR...], on the host's read-only files.
bootstrap() {
	root=$1
	suite=$2
	PACKAGES=$BASE_PACKAGES
	for package in $3; do
		[ "$package" != +desktop ] || package=$DESKTOP_PACKAGES
		PACKAGES="$PACKAGES $package"
	done
	shift 3

	sources "$suite" "$@" >"$TMPDIR/sources"
	set --
	while read -r line; do set -- "$@" "$line"; done <"$TMPDIR/sources"

	apt-config dump Acquire::http::Proxy Acquire::https::Proxy >"$TMPDIR/apt.conf"
	cat >>"$TMPDIR/apt.conf" <<-END
		APT::Cmd::Pattern-Only "true";
		APT::Sandbox::User "root";
		Acquire::Retries "3";
		Dpkg::Use-Pty "false";
	END

	# /proc is mounted already. The hook finds a wrong name before anything is installed.
	export PACKAGES TAR_OPTIONS="--anchored --exclude=./proc"
	# shellcheck disable=SC2016
	exec mmdebstrap --verbose --mode=root --variant=apt --format=directory \
		--skip=check/empty,check/signed-by,cleanup/apt --include="$(echo "$PACKAGES" | xargs)" \
		--aptopt="$TMPDIR/apt.conf" --dpkgopt=force-unsafe-io \
		--extract-hook='APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq -s install $PACKAGES >&2' \
		"$suite" "$root" "$@"
}

# Inside the new root, like the steps below. What the setup script may count on.
prepare() {
	echo deskbox >/etc/hostname
	printf '127.0.0.1 localhost\n127.0.1.1 deskbox\n::1 localhost ip6-localhost\n' >/etc/hosts
	echo 'agent:x:1000:1000:agent:/home/agent:/bin/bash' >>/etc/passwd
	echo 'agent:x:1000:' >>/etc/group
	[ ! -e /etc/shadow ] || echo 'agent:*:::::::' >>/etc/shadow
	[ ! -e /etc/gshadow ] || echo 'agent:*::' >>/etc/gshadow
	cp -r /etc/skel /home/agent
	chown -R 1000:1000 /home/agent

	# No package starts its service.
	printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
	chmod 755 /usr/sbin/policy-rc.d
}

# The shell stays, as pid 1, so that the script is an ordinary process.
setup() {
	script=/dev/shm/setup
	cat <&3 >$script
	chmod 755 $script
	exec 3<&-
	cd /root
	if [ "$(head -c 2 $script)" = '#!' ]; then $script; else bash -e $script; fi
}

# Removes what the host has lent, and writes the archive.
pack() {
	rm -rf /etc/apt/apt.conf.d/99mmdebstrap /etc/dpkg/dpkg.cfg.d/99mmdebstrap /etc/resolv.conf \
		/usr/sbin/policy-rc.d /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
		/var/lib/apt/lists/* /var/log/apt/*
	: >/etc/resolv.conf
	[ ! -f /etc/apt/sources.list ] || sed -i 's|://[^/ ]*@|://|' /etc/apt/sources.list
	exec tar --create --directory=/ --format=posix --numeric-owner --one-file-system \
		--pax-option=delete=atime,delete=ctime --sort=name --sparse --xattrs . >&3
}

"$@"
