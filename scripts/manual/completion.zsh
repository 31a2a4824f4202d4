#compdef deskbox
# zsh completion for deskbox, made from its help by `make install`.

local name=deskbox
local -a commands specs

while true; do
	case $name in
@@table
	*) return 1 ;;
	esac
	(( $#commands && CURRENT > 2 )) || break
	name+=" $words[2]"
	shift words
	(( CURRENT-- ))
done

if (( $#commands )); then
	_describe command commands
else
	_arguments -S $specs '*:argument:_files'
fi
