package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

const (
	watchInterval = 250 * time.Millisecond
	// restingLooks is how many looks in a row must find the files unchanged.
	restingLooks = 4
)

var errChangedWhileRead = errors.New("a file changed while it was being read: it is read again once it is at rest")

// watchedFile is a file as it was at three moments. A nil FileInfo is a file
// that could not be found.
type watchedFile struct {
	path string
	// loaded is the version in force, and text its contents.
	loaded os.FileInfo
	text   []byte
	// tried is the last version that was loaded or refused, and seen the last that was looked at.
	tried, seen os.FileInfo
	resting     int
}

type watchedFiles []*watchedFile

func watchFiles(paths []string) watchedFiles { return watchedFiles(nil).only(paths) }

// only returns the files with the given paths, and starts to watch any that are new.
func (w watchedFiles) only(paths []string) watchedFiles {
	known := map[string]*watchedFile{}
	for _, file := range w {
		known[file.path] = file
	}
	files := make(watchedFiles, len(paths))
	for i, path := range paths {
		if files[i] = known[path]; files[i] == nil {
			info := stat(path)
			files[i] = &watchedFile{path: path, loaded: info, tried: info, seen: info}
			// A pipe, such as --policy <(...), gives its text only once.
			if info != nil && info.Mode().IsRegular() {
				files[i].text, _ = os.ReadFile(path)
			}
		}
	}
	return files
}

func stat(path string) os.FileInfo {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return info
}

func sameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && (!a.Mode().IsRegular() || a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()))
}

// changed reports whether any file is not the version that was loaded.
func (w watchedFiles) changed() bool {
	return slices.ContainsFunc(w, func(file *watchedFile) bool { return !sameVersion(file.loaded, stat(file.path)) })
}

// markRefused notes that the same files, as they were in attempt, have been refused.
func (w watchedFiles) markRefused(attempt watchedFiles) {
	for i, file := range w {
		file.tried = attempt[i].loaded
	}
}

// look reports whether there is a new version of any file, and whether all are at rest.
func (w watchedFiles) look() (fresh, resting bool) {
	resting = true
	for _, file := range w {
		info := stat(file.path)
		if file.resting++; !sameVersion(info, file.seen) {
			file.seen, file.resting = info, 0
		}
		fresh = fresh || !sameVersion(info, file.tried)
		resting = resting && file.resting >= restingLooks
	}
	return fresh, resting
}

// markTried notes that the versions of the last look are no longer new.
func (w watchedFiles) markTried() {
	for _, file := range w {
		file.tried = file.seen
	}
}

func (w watchedFiles) beingWritten() error {
	for _, file := range w {
		if openForWriting(file.path) {
			return fmt.Errorf("%s is still open for writing: it is read once it is closed", file.path)
		}
	}
	return nil
}

// looksCut finds a file that was rewritten in place and may have stopped short.
// The first half of a policy is often valid, and weaker than the whole.
func (w watchedFiles) looksCut() error {
	newline := []byte{'\n'}
	for _, file := range w {
		if file.loaded == nil || file.seen == nil || !os.SameFile(file.loaded, file.seen) || sameVersion(file.loaded, file.seen) {
			continue
		}
		text, _ := os.ReadFile(file.path)
		if len(text) < len(file.text) && bytes.HasPrefix(file.text, text) || bytes.HasSuffix(file.text, newline) && !bytes.HasSuffix(text, newline) {
			return fmt.Errorf("%s looks half saved, because its end is missing: send SIGHUP if it is complete", file.path)
		}
	}
	return nil
}
