# fish completion for deskbox, made from its help by `make install`.

# Whether the arguments are all the words before the cursor.
function __deskbox_is_group
    set -l words (commandline -opc)
    test "$words[2..]" = "$argv"
end

# Whether they are the first of those words.
function __deskbox_is_command
    set -l words (commandline -opc)
    set -l last (math (count $argv) + 1)
    test "$words[2..$last]" = "$argv"
end

@@table
