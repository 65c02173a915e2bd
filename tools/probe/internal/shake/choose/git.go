package choose

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A repository is a git working tree.
type repository struct {
	root string // has no symbolic links
}

// A change is a file that differs between the merge base and the working tree. A rename is two changes.
type change struct {
	deleted bool
	// These two are set only for a _test.go file that the merge base has.
	oldBlob, oldSource string
}

// openRepository finds the repository that holds dir.
func openRepository(dir string) (repository, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return repository{}, fmt.Errorf("finding the package's folder: %w", err)
	}
	// Not --show-toplevel: git may spell the root in another way than Go does, as for a mapped drive on Windows.
	up, err := git(resolved, "", "rev-parse", "--show-cdup")
	if errors.Is(err, exec.ErrNotFound) {
		return repository{}, errors.New("git is not on PATH: install git, or leave out --changed")
	}
	if err != nil {
		return repository{}, fmt.Errorf("%s is not in a usable git repository: "+
			"use a clone, or leave out --changed (%w)", dir, err)
	}
	return repository{root: filepath.Join(resolved, strings.TrimSpace(up))}, nil
}

// prefix returns what git's paths for the files in dir begin with: "a/b/", or "" for the root.
func (r repository) prefix(dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", fmt.Errorf("finding the package's folder: %w", err)
	}
	relative, err := filepath.Rel(r.root, resolved)
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is outside the git repository %s: name packages of one repository", dir, r.root)
	}
	if relative == "." {
		return "", nil
	}
	return filepath.ToSlash(relative) + "/", nil
}

func (r repository) mergeBase(ref string) (string, error) {
	if ref == "" || strings.HasPrefix(ref, "-") {
		return "", fmt.Errorf("%q is not a git ref: name a branch, tag or commit, such as origin/main", ref)
	}
	commit, err := git(r.root, "", "rev-parse", "--verify", "--quiet", ref+"^{commit}")
	if answeredNo(err) {
		return "", fmt.Errorf("unknown git ref %q: check the name, or fetch it "+
			"(with actions/checkout, set fetch-depth: 0)", ref)
	}
	if err != nil {
		return "", fmt.Errorf("looking up %q: %w", ref, err)
	}
	base, err := git(r.root, "", "merge-base", strings.TrimSpace(commit), "HEAD")
	if answeredNo(err) {
		return "", fmt.Errorf("%q and HEAD have no merge base: in a shallow clone, run git fetch --unshallow "+
			"(with actions/checkout, set fetch-depth: 0)", ref)
	}
	return strings.TrimSpace(base), err
}

// changesSince returns the changes since the merge base of ref and HEAD, by path from the root.
func (r repository) changesSince(ref string) (map[string]change, error) {
	base, err := r.mergeBase(ref)
	if err != nil {
		return nil, err
	}
	untracked, err := git(r.root, "", "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	// Without autoRefreshIndex, which a user can turn off, a file that was only touched counts as changed.
	diff, err := git(r.root, "", "-c", "diff.autoRefreshIndex=true",
		"diff", "-z", "--raw", "--no-abbrev", "--no-renames", base, "--")
	if err != nil {
		return nil, err
	}

	changes := map[string]change{}
	for _, file := range splitAtNUL(untracked) {
		// An untracked repository inside this one is listed as "folder/".
		changes[strings.TrimSuffix(file, "/")] = change{}
	}
	for record := range slices.Chunk(splitAtNUL(diff), 2) {
		// ":oldMode newMode oldBlob newBlob status", then the path.
		fields := strings.Fields(record[0])
		if len(record) != 2 || len(fields) != 5 {
			return nil, fmt.Errorf("git diff: unexpected output %q", record)
		}
		file := record[1]
		c := change{deleted: fields[4] == "D"}
		// The blob of a new file is all zeros.
		if isTestFile(file) && strings.Trim(fields[2], "0") != "" {
			c.oldBlob = fields[2]
		}
		changes[file] = c
	}
	return changes, r.readOldSources(changes)
}

// readOldSources fills in oldSource, with one git process for all the files.
func (r repository) readOldSources(changes map[string]change) error {
	var files []string
	var input strings.Builder
	for file, c := range changes {
		if c.oldBlob != "" {
			files = append(files, file)
			input.WriteString(c.oldBlob + "\n")
		}
	}
	output, err := git(r.root, input.String(), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return err
	}
	for _, file := range files {
		// "size\nsource\n", or "blob missing\n".
		header, rest, _ := strings.Cut(output, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size >= len(rest) {
			return fmt.Errorf("git cannot read the old %s (%q): fetch the history again", file, header)
		}
		c := changes[file]
		c.oldSource = rest[:size]
		changes[file] = c
		output = rest[size+1:]
	}
	return nil
}

func splitAtNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// answeredNo reports whether git exited with 1, which means that it found nothing. When it fails it exits with 128.
func answeredNo(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 1
}

// git runs git in dir and returns its standard output.
func git(dir, input string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	// A git hook has these set for its own folder. With GIT_DIR, git would take dir for the root.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	cmd.Stdin = strings.NewReader(input)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output), nil
}
