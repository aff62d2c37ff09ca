package policy

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

var plainWord = regexp.MustCompile(`^[\w./][\w./-]*$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// AllowCommand returns the shell command that lets a shape, given by its id, pass a rule.
func (p *Policy) AllowCommand(rule, shape string) string {
	command := "pgmoat policy allow " + shellWord(cmp.Or(p.File, "policy.yaml")) + " " + shape
	if rule != InjectionRule && (rule != SuspiciousRule || p.Rule(InjectionRule) == nil) {
		command += " --rule " + shellWord(rule)
	}
	return command
}

// AllowShape returns the text of the policy file called name, with the shape added to
// a rule's exceptions. It only inserts, so comments and layout stay. If the shape
// is there already, it returns the text as it is.
func AllowShape(name string, text []byte, rule, shape string) ([]byte, error) {
	var id shapeID
	if err := id.UnmarshalText([]byte(shape)); err != nil {
		return nil, err
	}
	before, err := Parse(name, text)
	if err != nil {
		return nil, err
	}
	old := before.Rule(rule)
	switch {
	case old == nil:
		var names []string
		for _, r := range before.Rules {
			names = append(names, r.Name)
		}
		return nil, fmt.Errorf("%s has no enabled rule %q: give --rule with one of %s", name, rule, strings.Join(names, ", "))
	case old.allows(id):
		return text, nil
	}
	var root yaml.Node
	_ = yaml.Unmarshal(text, &root) // Parse has read it
	edited := newEditor(text).addException(&root, rule, id.String())
	// Through an alias, one edit could excuse the shape from other rules too.
	if after, err := Parse(name, edited); err == nil && slices.EqualFunc(before.Rules, after.Rules, func(a, b *Rule) bool {
		return a == old && b.allows(id) || a != old && a.inWords == b.inWords
	}) {
		return edited, nil
	}
	return nil, fmt.Errorf("%s is laid out in a way that cannot be edited safely, as with aliases: give rule %q this line by hand: %s", name, rule, old.AllowLine(id))
}

func (r *Rule) allows(id shapeID) bool {
	return slices.ContainsFunc(r.unless, func(m matcher) bool { return m.tests == testShape && slices.Contains(m.Shape, id) })
}

// editor inserts into YAML's text, since encoding its tree again would lose the layout.
type editor struct {
	text    []byte
	newline string
	// starts holds each line's offset.
	starts []int
}

func newEditor(text []byte) *editor {
	e := &editor{text: text, newline: "\n"}
	if bytes.Contains(text, []byte("\r\n")) {
		e.newline = "\r\n"
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		e.text = slices.Concat(text, []byte(e.newline))
	}
	e.starts = []int{len(text) - len(bytes.TrimPrefix(text, []byte("\ufeff")))}
	for line := range bytes.Lines(e.text[e.starts[0]:]) {
		e.starts = append(e.starts, e.starts[len(e.starts)-1]+len(line))
	}
	return e
}

func (e *editor) lineStart(line int) int { return e.starts[min(line, len(e.starts))-1] }

func (e *editor) offset(n *yaml.Node) int {
	at := e.lineStart(n.Line)
	for range n.Column - 1 {
		_, size := utf8.DecodeRune(e.text[at:])
		at += size
	}
	return at
}

func insert(text []byte, at int, added string) []byte {
	return slices.Concat(text[:at], []byte(added), text[at:])
}

// lineBelow adds a line below that of key, at a column.
func (e *editor) lineBelow(key *yaml.Node, column int, line string) []byte {
	return insert(e.text, e.lineStart(key.Line+1), strings.Repeat(" ", column-1)+line+e.newline)
}

func member(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// addException may go wrong on an odd layout, so the caller checks the result.
func (e *editor) addException(root *yaml.Node, rule, id string) []byte {
	exception := "{shape: [" + id + "]}"
	top, entry := root.Content[0], "{name: "+rule+", unless: "+exception+"}"
	rulesKey, rules := member(top, "rules")
	if rules == nil {
		return e.addMember(top, nil, "rules:"+e.newline+"  - "+entry, "rules: ["+entry+"]")
	}
	for _, r := range rules.Content {
		nameKey, name := member(r, "name")
		if name == nil || name.Value != rule {
			continue
		}
		key, unless := member(r, "unless")
		if unless == nil {
			return e.addMember(r, nameKey, "unless: "+exception, "unless: "+exception)
		}
		for _, alternative := range append([]*yaml.Node{unless}, unless.Content...) {
			if shapeKey, shapes := member(alternative, "shape"); shapes != nil && len(alternative.Content) == 2 {
				return e.addItem(shapeKey, shapes, id)
			}
		}
		return e.addItem(key, unless, exception)
	}
	return e.addItem(rulesKey, rules, entry)
}

// addMember adds to a mapping: in block style, below a key or else at the end.
func (e *editor) addMember(mapping, below *yaml.Node, inBlock, inFlow string) []byte {
	switch {
	case mapping.Style == yaml.FlowStyle:
		return insert(e.text, e.end(mapping)-1, ", "+inFlow)
	case below != nil:
		return e.lineBelow(below, below.Column, inBlock)
	default:
		return insert(e.text, len(e.text), inBlock+e.newline)
	}
}

// addItem adds to a key's list, making one of a single item if need be.
func (e *editor) addItem(key, list *yaml.Node, item string) []byte {
	start := e.offset(list)
	switch isFlow := list.Style == yaml.FlowStyle; {
	case list.Kind == yaml.SequenceNode && !isFlow:
		return e.lineBelow(key, list.Column, "- "+item)
	case list.Kind == yaml.SequenceNode && len(list.Content) == 0:
		return insert(e.text, start+1, item)
	case list.Kind == yaml.SequenceNode:
		return insert(e.text, e.offset(list.Content[0]), item+", ")
	case list.Kind == yaml.MappingNode && !isFlow:
		edited, last := e.text, list
		for len(last.Content) > 0 {
			last = last.Content[len(last.Content)-1]
		}
		for line := last.Line; line > list.Line; line-- {
			edited = insert(edited, e.lineStart(line), "  ")
		}
		return insert(edited, start, "- "+item+e.newline+strings.Repeat(" ", list.Column-1)+"- ")
	default:
		return insert(insert(e.text, e.end(list), "]"), start, "["+item+", ")
	}
}

// end returns the offset after a flow mapping or a shape's id.
func (e *editor) end(n *yaml.Node) int {
	at := e.offset(n)
	if n.Kind == yaml.ScalarNode {
		if n.Style != 0 {
			at += len(`""`)
		}
		return min(at+len(n.Value), len(e.text))
	}
	for depth := 0; at < len(e.text); at++ {
		switch e.text[at] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return at
}
