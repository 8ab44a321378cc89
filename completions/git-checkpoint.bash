# shellcheck shell=bash
# Completion for `git checkpoint`. Git's own completion loads this file and calls _git_checkpoint.

_git_checkpoint() {
    # Bash splits words at @, = and :, which ids and flags contain, so the line is split again here.
    local line=${COMP_LINE:0:COMP_POINT} all=() place=() at=0 word rest
    if [[ -n ${ZSH_VERSION-} ]]; then
        # Git's zsh wrapper, which emulates bash, has the words already.
        # shellcheck disable=SC2154
        all=("${words[@]:0:cword+1}")
    else
        read -ra all <<<"$line"
        [[ $line == *[[:space:]] ]] && all+=("")
    fi
    while ((at < ${#all[@]})) && [[ ${all[at]} != checkpoint && ${all[at]} != *git-checkpoint ]]; do
        [[ ${all[at]} == -C ]] && place+=(-C "${all[at + 1]}")
        ((at += 1))
    done
    local typed=${all[${#all[@]} - 1]} found=()
    while IFS=$'\t' read -r word rest; do
        found+=("$word")
    done < <(git "${place[@]}" checkpoint complete -- "${all[@]:at+1}" 2>/dev/null)
    if [[ -n ${ZSH_VERSION-} ]]; then
        __gitcomp_nl "$(printf '%s\n' "${found[@]}")"
        return
    fi
    # The part of the word that bash has already taken as done.
    local settled=""
    [[ $typed == *[=:]* ]] && settled=${typed%"${typed##*[=:]}"}
    [[ $typed == *@* && $COMP_WORDBREAKS == *@* ]] && settled=${typed%@*}
    COMPREPLY=()
    for word in "${found[@]}"; do
        printf -v rest %q "${word#"$settled"}"
        [[ $word == */ ]] && COMPREPLY+=("$rest") || COMPREPLY+=("$rest ")
    done
}

complete -o bashdefault -o default -o nospace -F _git_checkpoint git-checkpoint
