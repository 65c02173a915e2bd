# Completion for probe. In config.fish: probe --completion fish | source
function __probe_complete
    set -l before (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l answer (probe __complete $before[2..] "$typed")
    set -l offer (string split ' ' -- $answer[1])
    string join \n -- $answer[2..]
    switch $offer[1]
        case files
            set -l flag (string match --regex -- '^-[^=]*=' "$typed")
            for path in (__fish_complete_path (string replace --regex -- '^-[^=]*=' '' "$typed"))
                printf '%s%s\n' "$flag" $path
            end
        case command
            set -l command (string escape -- $before[(math $offer[2] + 2)..])
            complete --do-complete (string join ' ' -- $command "$typed" | string collect --allow-empty)
    end
end
complete --command probe --no-files --arguments '(__probe_complete)'
