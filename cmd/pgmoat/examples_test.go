package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/pgmoat/pgmoat/internal/baseline"
	"github.com/pgmoat/pgmoat/policy"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// manualPages returns the text of each page, by its path.
func manualPages(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"../../*.md", "../../docs/*.md"} {
		paths, _ := filepath.Glob(pattern) // the pattern is valid
		for _, path := range paths {
			pages[path] = readText(t, path)
		}
	}
	return pages
}

func checkArguments(args []string) error {
	cmd, flags, err := newRootCommand().Find(args)
	if err != nil || !cmd.HasParent() {
		return errors.Join(err, errors.New("it names no command"))
	}
	return cmd.ParseFlags(flags)
}

// A policy is marked ```yaml, and package policy tests those. Any other YAML is marked ```yml.
func TestTheManualsOtherYAMLIsValid(t *testing.T) {
	blocks := 0
	for path, page := range manualPages(t) {
		for _, block := range regexp.MustCompile("(?s)```yml\n(.*?)```").FindAllStringSubmatch(page, -1) {
			blocks++
			var compose struct{ Pgmoat struct{ Command []string } }
			err := yaml.Unmarshal([]byte(block[1]), &compose)
			if compose.Pgmoat.Command != nil {
				err = checkArguments(compose.Pgmoat.Command)
			} else if err == nil {
				file := filepath.Join(t.TempDir(), "baseline.yaml")
				if err = os.WriteFile(file, []byte(block[1]), 0o600); err == nil {
					_, err = baseline.Load(file)
				}
			}
			if err != nil {
				t.Errorf("%s: %v\n%s", path, err, block[1])
			}
		}
	}
	if blocks == 0 {
		t.Error("found no example")
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manualPages(t)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	anchors := map[string]bool{}
	for path, page := range pages {
		for _, match := range heading.FindAllStringSubmatch(page, -1) {
			anchors[path+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")] = true
		}
	}
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !anchors[target+link[2]] {
				t.Errorf("%s links to %s%s, which is not there", path, link[1], link[2])
			}
		}
	}
}

func TestTheUnitsCommandsAreValid(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^Exec\w+=/usr/bin/pgmoat (.*)`).FindAllStringSubmatch(readText(t, "../../deploy/pgmoat.service"), -1)
	for _, command := range commands {
		if err := checkArguments(strings.Fields(command[1])); err != nil {
			t.Errorf("%s: %v", command[0], err)
		}
	}
	if len(commands) != 2 {
		t.Errorf("found %q", commands)
	}
}

func TestTheManifestsPolicyAndArgumentsAreValid(t *testing.T) {
	var manifest struct {
		Data map[string]string
		Spec struct {
			Template struct {
				Spec struct{ Containers []struct{ Args []string } }
			}
		}
	}
	// Each document adds its fields to those of the others.
	decoder := yaml.NewDecoder(strings.NewReader(readText(t, "../../deploy/kubernetes.yml")))
	for err := error(nil); !errors.Is(err, io.EOF); err = decoder.Decode(&manifest) {
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := policy.Parse("the ConfigMap", []byte(manifest.Data["policy.yaml"]))
	if err := errors.Join(err, checkArguments(manifest.Spec.Template.Spec.Containers[0].Args)); err != nil {
		t.Error(err)
	}
}
