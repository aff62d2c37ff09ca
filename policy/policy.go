// Package policy turns a YAML file into rules, and facts about a statement
// into a decision. The entry points are [Parse] and [Policy.Decide]. A Policy
// is read-only once built and may be shared. Nothing here does I/O.
package policy

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// Version is the newest format of policy file that this release reads.
const Version = 1

// Policy is a checked policy file.
type Policy struct {
	Settings
	// Mode overrides every rule's when it is Monitor.
	Mode Mode
	// Rules holds the enabled rules, the built-in ones first.
	Rules []*Rule
	// ConnectionRules holds the enabled entries of refuse_connections.
	ConnectionRules []*Rule
	// File is the file's name, or empty for the default policy. Hash is its SHA-256, in hex.
	File, Hash string

	exempt alternatives
}

// document is the top level of a policy file.
type document struct {
	Version           int `yaml:"version"`
	Settings          `yaml:",inline"`
	Mode              Mode                 `yaml:"mode"`
	Exempt            []identityConditions `yaml:"exempt"`
	SearchPath        []string             `yaml:"search_path"`
	Rules             []ruleEntry          `yaml:"rules,mayBeEmpty"`
	RefuseConnections []connectionEntry    `yaml:"refuse_connections,mayBeEmpty"`
}

//go:embed starter.yaml
var starter []byte

// Starter returns a commented policy file that acts as the default one does.
func Starter() []byte { return bytes.Clone(starter) }

// Default returns the policy in force when there is no file.
func Default() *Policy {
	p, err := Parse("", []byte("version: 1\n"))
	if err != nil {
		panic(err) // the text above is constant
	}
	return p
}

// Parse checks the text of the policy file called name. Relative paths in it
// are taken from that file's folder. A fault is reported as an [*Error].
func Parse(name string, text []byte) (*Policy, error) {
	p, err := build(text)
	if fault, ok := errors.AsType[*Error](err); ok {
		fault.File = name
	}
	if err != nil {
		return nil, err
	}
	p.resolvePaths(filepath.Dir(name))
	sum := sha256.Sum256(text)
	p.File, p.Hash = name, hex.EncodeToString(sum[:])
	return p, nil
}

func build(text []byte) (*Policy, error) {
	doc := document{Settings: defaultSettings(), SearchPath: []string{"public"}}
	if err := decodeDocument(text, &doc); err != nil {
		return nil, err
	}
	p := &Policy{Settings: doc.Settings, Mode: doc.Mode, exempt: identities(doc.Exempt)}
	var err error
	if p.Rules, err = buildRules(doc.Rules, doc.SearchPath); err != nil {
		return nil, err
	}
	if p.ConnectionRules, err = buildConnectionRules(doc.RefuseConnections, doc.Rules); err != nil {
		return nil, err
	}
	return p, nil
}

// Rule returns the enabled rule on statements with the given name, or nil.
func (p *Policy) Rule(name string) *Rule {
	if i := slices.IndexFunc(p.Rules, func(r *Rule) bool { return r.Name == name }); i >= 0 {
		return p.Rules[i]
	}
	return nil
}

// RequireNoBaseline returns an error if a rule asks whether a shape is known.
// Callers that have no baseline use it, since that rule would match everything.
func (p *Policy) RequireNoBaseline() error {
	for _, r := range p.Rules {
		if r.tests(testKnown) {
			return fmt.Errorf("rule %q (line %d) uses known, but there is no baseline: write one with `pgmoat learn` and name it with `baseline:`", r.Name, r.Line)
		}
	}
	return nil
}

// UsesStructure reports whether any decision could ask for a [Structure].
func (p *Policy) UsesStructure() bool {
	return slices.ContainsFunc(p.Rules, func(r *Rule) bool { return r.tests(structureTests) })
}
