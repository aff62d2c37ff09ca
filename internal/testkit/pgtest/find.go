package pgtest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// packagedBinDirs are where Debian, the PGDG RPMs and Homebrew put the
// server's programs, which they keep off the PATH.
var packagedBinDirs = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql@*/bin",
	"/usr/local/opt/postgresql@*/bin",
}

// BinDir returns the folder of PostgreSQL's programs: $PGMOAT_PG_BIN if it is
// set, else an installed server's, else the one that `make` put in .tools/.
func BinDir() (string, error) {
	if dir := os.Getenv("PGMOAT_PG_BIN"); dir != "" {
		if !holdsServer(dir) {
			return "", fmt.Errorf("PGMOAT_PG_BIN is %s, which lacks initdb or postgres: name the bin folder of a PostgreSQL server, or unset it", dir)
		}
		return filepath.Abs(dir)
	}
	for _, dir := range slices.Concat(installedBinDirs(), toolDirs()) {
		if holdsServer(dir) {
			return dir, nil
		}
	}
	return "", errors.New("no PostgreSQL server found: run `make tools`, or set PGMOAT_PG_BIN to the folder that holds initdb")
}

// FindProgram locates a program such as pgbouncer or haproxy: $PGMOAT_NAME if
// it is set, else on the PATH or in an sbin folder, else in .tools/.
func FindProgram(name string) (string, error) {
	variable := "PGMOAT_" + strings.ToUpper(name)
	if path := os.Getenv(variable); path != "" {
		found, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", variable, err)
		}
		return filepath.Abs(found)
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, dir := range slices.Concat([]string{"/usr/sbin", "/usr/local/sbin"}, toolDirs()) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s not found: run `make tools`, or set %s to its path", name, variable)
}

func holdsServer(dir string) bool {
	for _, name := range []string{"initdb", "postgres"} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	return true
}

// installedBinDirs lists candidates: the PATH's, then packaged ones, newest first.
func installedBinDirs() []string {
	var packaged []string
	for _, pattern := range packagedBinDirs {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		packaged = append(packaged, matches...)
	}
	slices.SortStableFunc(packaged, func(a, b string) int { return cmp.Compare(versionIn(b), versionIn(a)) })

	initdb, err := exec.LookPath("initdb")
	if err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
	}
	if err != nil {
		return packaged
	}
	return append([]string{filepath.Dir(initdb)}, packaged...)
}

var firstNumber = regexp.MustCompile(`\d+`)

func versionIn(path string) int {
	version, _ := strconv.Atoi(firstNumber.FindString(path)) // no number sorts last
	return version
}

// toolDirs lists the bin folders in the .tools/ of the checkout, which is found
// above the working directory (tests) or above the program (bin/pgmoat-lab).
func toolDirs() []string {
	var dirs []string
	for _, locate := range []func() (string, error){os.Getwd, os.Executable} {
		dir, err := locate()
		if err != nil {
			continue
		}
		if root, ok := checkoutAbove(dir); ok {
			matches, _ := filepath.Glob(filepath.Join(root, ".tools", "*", "bin"))
			dirs = append(dirs, matches...)
		}
	}
	return dirs
}

func checkoutAbove(dir string) (string, bool) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, true
		}
	}
	return "", false
}
