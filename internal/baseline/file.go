package baseline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/google/renameio/v2"
	"gopkg.in/yaml.v3"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Version is the newest format of baseline file that this release reads.
const Version = 1

// Heading starts every baseline file.
const Heading = "# pgmoat baseline"

const preamble = Heading + `: the shapes that each role sends, by id. It holds no values.
# Shapes under "flagged" looked like attacks and are not trusted. To accept one,
# move its line under "known". Role "*" stands for every role.
# Comments of your own are lost when pgmoat adds to this file.
`

// Marshal returns the set as a file, with one line for each shape.
func (s *Set) Marshal() []byte {
	out := fmt.Appendf(nil, "%sversion: %d\nroles:\n", preamble, Version)
	var role, section string
	for e := range s.All() {
		if e.Role != role {
			role, section = e.Role, ""
			out = fmt.Appendf(out, "  %q:\n", role)
		}
		text, want := strconv.Quote(e.Text), "known"
		if e.Text == "" {
			text = "~"
		}
		if e.Flag != "" {
			text, want = fmt.Sprintf("{why: %q, shape: %s}", e.Flag, text), "flagged"
		}
		if section != want {
			section = want
			out = fmt.Appendf(out, "    %s:\n", section)
		}
		out = fmt.Appendf(out, "      %s: %s\n", e.ID, text)
	}
	return out
}

// Parse reads the text of the baseline file called name.
func Parse(name string, text []byte) (*Set, error) {
	s := new(Set)
	// Files that were joined with --- between them are merged.
	for stream, documents := yaml.NewDecoder(bytes.NewReader(text)), 0; ; documents++ {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF) && documents > 0:
			return s, nil
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("%s: the baseline is empty: write one with `pgmoat learn`", name)
		case err != nil:
			return nil, fmt.Errorf("%s: not a baseline: %w: mend that line, or write the file again with `pgmoat learn`", name, err)
		}
		if err := s.readDocument(document.Content[0]); err != nil {
			return nil, fmt.Errorf("%s:%w", name, err)
		}
	}
}

func errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%d: %s", n.Line, fmt.Sprintf(format, args...))
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// eachPair visits a mapping. One with no pairs left reads as null.
func eachPair(n *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		return errorAt(n, "expected `key: value` pairs: check the indentation, or write the file again with `pgmoat learn`")
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if err := visit(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) readDocument(root *yaml.Node) error {
	version := 0
	err := eachPair(root, func(key, value *yaml.Node) error {
		if key.Value == "version" {
			version, _ = strconv.Atoi(value.Value)
		}
		return nil
	})
	switch {
	case err != nil || isNull(root):
		return err
	case version < 1:
		return errorAt(root, "not a baseline, since it has no `version: %d`: write one with `pgmoat learn`", Version)
	case version > Version:
		return errorAt(root, "the baseline has format version %d, and this release reads up to %d: upgrade pgmoat", version, Version)
	}
	return eachPair(root, func(key, value *yaml.Node) error {
		switch key.Value {
		case "version":
			return nil
		case "roles":
			return eachPair(value, s.readRole)
		}
		return errorAt(key, "unknown key %q: a baseline has only version and roles (is this a policy?)", key.Value)
	})
}

func (s *Set) readRole(role, sections *yaml.Node) error {
	if role.Value == "" {
		return errorAt(role, "a role has no name: write \"*\" for every role")
	}
	return eachPair(sections, func(section, entries *yaml.Node) error {
		if section.Value != "known" && section.Value != "flagged" {
			return errorAt(section, "unknown key %q under role %q: use known or flagged", section.Value, role.Value)
		}
		return eachPair(entries, func(id, value *yaml.Node) error {
			e, err := readEntry(id, value)
			if e.Role = role.Value; section.Value == "known" {
				e.Flag = ""
			}
			s.merge(e)
			return err
		})
	})
}

func readEntry(id, value *yaml.Node) (e Entry, err error) {
	if e.ID, err = sqltext.ParseShapeID(id.Value); err != nil {
		return e, errorAt(id, "%v", err)
	}
	e.Flag = "flagged by hand"
	text := value
	if value.Kind == yaml.MappingNode {
		err = eachPair(value, func(key, field *yaml.Node) error {
			switch {
			case key.Value == "shape":
				text = field
			case key.Value != "why":
				return errorAt(key, "unknown key %q: use why or shape", key.Value)
			case field.Value != "":
				e.Flag = field.Value
			}
			return nil
		})
	}
	if err != nil || isNull(text) {
		return e, err
	}
	// What a reviewer reads must be what the id admits.
	if e.Text = text.Value; sqltext.ShapeIDOf([]byte(e.Text)) != e.ID {
		return e, errorAt(id, "the shape does not match its id: shapes cannot be edited, so remove the line and add the statement with `pgmoat learn`")
	}
	return e, nil
}

// Load reads a baseline file.
func Load(path string) (*Set, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// LoadOrEmpty reads a file that is about to be added to, and may not be there yet.
func LoadOrEmpty(path string) (*Set, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return new(Set), nil
	}
	return Load(path)
}

// Update applies a change to the file at path and replaces it atomically, unless
// that alters nothing. Programs that update one file at once take turns, so
// none loses the other's shapes.
func Update(path string, change func(*Set) (changed bool)) (*Set, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	info, statErr := os.Stat(path)
	if statErr == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file: name a file for the baseline", path)
	}
	// The lock is on the folder, since each update replaces the file.
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer folder.Close()
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX) // some network file systems cannot lock a folder
	s, err := LoadOrEmpty(path)
	if err != nil {
		return nil, err
	}
	if change(s) || statErr != nil || info.Size() == 0 {
		if err := renameio.WriteFile(path, s.Marshal(), 0o644, renameio.WithTempDir(folder.Name())); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", path, err)
		}
	}
	return s, nil
}
