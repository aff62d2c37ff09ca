package policy

import (
	"bytes"
	"encoding"
	"errors"
	"io"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// The decoder fills structs from their yaml tags, and is stricter than the
// library's: it refuses unknown, repeated and empty keys and negative numbers.
//
// A field may be a string, bool, number, time.Duration, encoding.TextUnmarshaler,
// struct, or a pointer to or slice of these. A slice also takes a single item.
// A field keeps its value when its key is absent. The tag's options are inline
// and mayBeEmpty. A struct's validate method is called once it is filled.

const (
	maxFileBytes = 16 << 20
	// maxNodes bounds what aliases can expand to. It allows 400,000 shapes.
	maxNodes = 500_000
)

type validator interface{ validate() error }

// position, embedded in a struct, records the line on which the struct starts.
type position struct{ line int }

func (p *position) setLine(line int) { p.line = line }

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func decodeDocument(text []byte, doc *document) error {
	if len(text) > maxFileBytes {
		return errorAt(1, "the file is larger than %d MiB: keep long lists of shapes in a baseline", maxFileBytes>>20)
	}
	stream := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var next yaml.Node
		err := stream.Decode(&next)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return describeSyntaxError(err)
		}
		if isNull(next.Content[0]) {
			continue
		}
		if root != nil {
			return errorAt(next.Line, "a second YAML document starts here: remove the --- and merge the two")
		}
		root = next.Content[0]
	}
	if root == nil {
		return errorAt(1, "the file is empty: write `version: 1` for the defaults, or start from `pgmoat policy init`")
	}
	if err := checkVersion(root); err != nil {
		return err
	}
	return new(decoder).value(root, "the policy", reflect.ValueOf(doc).Elem())
}

func describeSyntaxError(err error) error {
	line, problem := 1, err.Error()
	if parts := syntaxError.FindStringSubmatch(problem); parts != nil {
		if n, err := strconv.Atoi(parts[1]); err == nil {
			line = n
		}
		problem = parts[2]
	}
	return errorAt(line, "not valid YAML (%s): near this line, indent with spaces, close brackets, and quote values that start with * or hold \": \"", problem)
}

// checkVersion runs first, so that a newer file is not blamed for its new keys.
func checkVersion(root *yaml.Node) error {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if key, value := root.Content[i], root.Content[i+1]; key.Value == "version" {
			switch version, err := strconv.Atoi(value.Value); {
			case err != nil || version < 1:
				return errorAt(key.Line, "version: %q is not a format version: write `version: %d`", value.Value, Version)
			case version > Version:
				return errorAt(key.Line, "the file has format version %d, and this release reads up to %d: upgrade pgmoat", version, Version)
			}
		}
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

type decoder struct{ nodes int }

// value fills v from n, which is the value of the given key.
func (d *decoder) value(n *yaml.Node, key string, v reflect.Value) error {
	if d.nodes++; d.nodes > maxNodes {
		return errorAt(n.Line, "the policy holds more than %d values: keep long lists of shapes in a baseline", maxNodes)
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if isNull(n) || n.Kind == yaml.ScalarNode && strings.TrimSpace(n.Value) == "" {
		return errorAt(n.Line, "%s has no value: give it one, or remove it", key)
	}
	if _, isText := v.Addr().Interface().(encoding.TextUnmarshaler); isText {
		return decodeScalar(n, key, v)
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(n, key, v.Elem())
	case reflect.Slice:
		return d.list(n, key, v)
	case reflect.Struct:
		return d.mapping(n, key, v)
	default:
		return decodeScalar(n, key, v)
	}
}

func (d *decoder) list(n *yaml.Node, key string, v reflect.Value) error {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	// `user: a, b` is one name to YAML, and would silently match nobody.
	if n.Kind == yaml.ScalarNode && n.Style == 0 && strings.Contains(n.Value, ",") {
		return errorAt(n.Line, "%s: put a list in brackets: [%s]", key, n.Value)
	}
	if len(items) == 0 {
		return errorAt(n.Line, "%s is an empty list, which would match nothing: fill it in, or remove it", key)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.value(item, key, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

type field struct {
	value      reflect.Value
	mayBeEmpty bool
}

// fields lists the keys of a struct, and the struct and its inline parts for validation.
type fields struct {
	keys   []string
	byKey  map[string]field
	owners []reflect.Value
}

func (fs *fields) add(v reflect.Value) {
	for i := range v.NumField() {
		tag, tagged := v.Type().Field(i).Tag.Lookup("yaml")
		switch key, option, _ := strings.Cut(tag, ","); {
		case option == "inline":
			fs.add(v.Field(i))
		case tagged:
			fs.keys = append(fs.keys, key)
			fs.byKey[key] = field{v.Field(i), option == "mayBeEmpty"}
		}
	}
	fs.owners = append(fs.owners, v)
}

func (d *decoder) mapping(n *yaml.Node, name string, v reflect.Value) error {
	fs := fields{byKey: map[string]field{}}
	fs.add(v)
	if n.Kind != yaml.MappingNode {
		return errorAt(n.Line, "%s must hold `key: value` pairs, with keys from %s", name, strings.Join(fs.keys, ", "))
	}
	if len(n.Content) == 0 {
		return errorAt(n.Line, "%s is empty: give it one of %s, or remove it", name, strings.Join(fs.keys, ", "))
	}
	if p, ok := v.Addr().Interface().(interface{ setLine(int) }); ok {
		p.setLine(n.Line)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		f, known := fs.byKey[key.Value]
		// The docs' tables name a nested key as timing.model.
		if outer, inner, dotted := strings.Cut(key.Value, "."); dotted && fs.byKey[outer].value.Kind() == reflect.Struct {
			return errorAt(key.Line, "unknown key %q in %s: put %q under `%s:`", key.Value, name, inner, outer)
		}
		if !known {
			return errorAt(key.Line, "unknown key %q in %s: %s", key.Value, name, suggest(key.Value, fs.keys))
		}
		if first, repeated := lines[key.Value]; repeated {
			return errorAt(key.Line, "%s is given twice, first on line %d: merge the two", key.Value, first)
		}
		lines[key.Value] = key.Line
		if f.mayBeEmpty && value.Kind == yaml.SequenceNode && len(value.Content) == 0 {
			f.value.SetZero()
		} else if err := d.value(value, key.Value, f.value); err != nil {
			return err
		}
	}
	return validateAll(fs.owners, n.Line, lines)
}

func validateAll(owners []reflect.Value, line int, keyLines map[string]int) error {
	for _, owner := range owners {
		if !owner.CanInterface() {
			continue
		}
		checked, ok := owner.Addr().Interface().(validator)
		if !ok {
			continue
		}
		if err := checked.validate(); err != nil {
			if fault, ok := errors.AsType[*keyError](err); ok && keyLines[fault.key] > 0 {
				line = keyLines[fault.key]
			}
			return errorAt(line, "%v", err)
		}
	}
	return nil
}

func decodeScalar(n *yaml.Node, key string, v reflect.Value) error {
	if n.Kind != yaml.ScalarNode {
		return errorAt(n.Line, "%s takes a plain value here, not a list or `key: value` pairs", key)
	}
	if err := setScalar(n.Value, v); err != nil {
		return errorAt(n.Line, "%s: cannot use %q: %v", key, n.Value, err)
	}
	return nil
}

func setScalar(text string, v reflect.Value) (err error) {
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		*target, err = parseDuration(text)
		return err
	}
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(text))
		if i < 0 {
			return errors.New("write true or false")
		}
		v.SetBool(i < 3)
	case v.CanFloat():
		number, ok := parseNumber(text)
		if !ok {
			return errors.New("write a number of 0 or more, such as 0.8 or 100000")
		}
		v.SetFloat(number)
	default:
		number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, v.Type().Bits())
		if err != nil || number < 0 {
			return errors.New("write a whole number of 0 or more")
		}
		v.SetInt(number)
	}
	return nil
}

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	return number, err == nil && number >= 0 && !math.IsInf(number, 0)
}
