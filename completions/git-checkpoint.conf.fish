# The completion for git in fish 3.6.0 fails to pass words on to commands that git does not have itself.
if test "$version" = 3.6.0
    complete --command git --no-files --condition '__fish_git_using_command checkpoint' \
        --arguments '(__fish_git_complete_custom_command checkpoint)'
end
