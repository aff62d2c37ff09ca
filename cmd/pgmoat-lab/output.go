package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// checkOutput finds before the work, not after it, that a file cannot be written
// or would replace one of the command's other files. An empty path is no file.
func checkOutput(path string, others ...string) error {
	if path == "" {
		return nil
	}
	for _, other := range others {
		if sameFile(path, other) {
			return fmt.Errorf("writing %s would replace %s, which this command also uses: choose another name", path, other)
		}
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is a folder or a device, so name a file", path)
	}
	trial, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err == nil {
		return trial.Cleanup()
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // its path is a temporary one
	}
	return fmt.Errorf("cannot write %s: %w: choose a folder that exists and that you may write to", path, err)
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // a file that is not there yet is known by its name
	second, _ := os.Stat(b)
	return os.SameFile(first, second) || filepath.Clean(a) == filepath.Clean(b)
}
