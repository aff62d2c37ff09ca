package policy

import (
	"strings"
	"testing"
)

var shapeNames = strings.NewReplacer("NEW", "0123456789abcdef0123456789abcdef", "OLD", "ffffffffffffffffffffffffffffffff")

// What is between < and > is what AllowShape must insert.
var allowCases = []string{
	"# é\nmode: monitor # why\n<rules:\n  - {name: injection, unless: {shape: [NEW]}}\n>",
	"rules: [<{name: injection, unless: {shape: [NEW]}}>]\n",
	"{mode: monitor<, rules: [{name: injection, unless: {shape: [NEW]}}]>}\n",
	"rules:\n<- {name: injection, unless: {shape: [NEW]}}\n># slow\n- {name: toxic}\n",
	"rules:\n  - when: {user: [a]}\n    name: injection # built in\n<    unless: {shape: [NEW]}\n>\n    action: block\n",
	"rules: [{name: 'injection', when: {user: [é]}<, unless: {shape: [NEW]}>}]\n",
	"rules:\n  - {when: {user: [é]}, name: injection, unless: {shape: [<NEW, >OLD]}} # kept\n",
	"rules:\n  - name: injection\n    unless:\n      - user: a\n      - shape:\n<          - NEW\n>          - OLD # the search page\n",
	"rules:\n  - name: injection\n    unless: {shape: <[NEW, >\"OLD\"<]>}\n",
	"rules:\n  - name: injection\n    unless: <[{shape: [NEW]}, >{shape: OLD, user: a}<]> # both\n",
	"rules:\n  - name: injection\n    unless: [<{shape: [NEW]}, >{user: a}]\n",
	"rules:\n  - name: injection\n    unless:\n      <- {shape: [NEW]}\n      - >user: a # staff\n<  >      database:\n<  >        - b\n    action: block\n",
}

func TestAllowOnlyInserts(t *testing.T) {
	for _, c := range allowCases {
		for _, save := range []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer("\n", "\r\n")} {
			c := "\ufeff" + save.Replace(shapeNames.Replace(c))
			var before strings.Builder
			for part := range strings.SplitSeq(c, ">") {
				kept, _, _ := strings.Cut(part, "<")
				before.WriteString(kept)
			}
			want := strings.NewReplacer("<", "", ">", "").Replace(c)
			got, err := AllowShape("p", []byte(before.String()), InjectionRule, shapeNames.Replace("NEW"))
			if err != nil || string(got) != want {
				t.Errorf("%v\n got %q\nwant %q", err, got, want)
			}
			if again, err := AllowShape("p", got, InjectionRule, shapeNames.Replace("NEW")); err != nil || string(again) != string(got) {
				t.Errorf("a second time: %v: %q", err, again)
			}
		}
	}
}

func TestAllowRefuses(t *testing.T) {
	for _, c := range []struct{ text, rule, shape, want string }{
		{"version: 1", "injecton", "NEW", "one of injection, suspicious, toxic"},
		{"", InjectionRule, "0123456789abcdef", "32"},
		{"mod: monitor", InjectionRule, "NEW", "p:1: unknown key"},
		{"rules:\n- {name: injection, unless: {shape: &s [OLD]}}\n- {name: toxic, unless: {shape: *s}}", InjectionRule, "NEW", "by hand"},
	} {
		if _, err := AllowShape("p", []byte(shapeNames.Replace(c.text)), c.rule, shapeNames.Replace(c.shape)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func FuzzAllowKeepsEveryByte(f *testing.F) {
	for _, c := range allowCases {
		f.Add(shapeNames.Replace(strings.NewReplacer("<", "", ">", "").Replace(c)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		edited, err := AllowShape("p", []byte(text), InjectionRule, strings.Repeat("a", 32))
		for _, b := range edited {
			if text != "" && text[0] == b {
				text = text[1:]
			}
		}
		if err == nil && text != "" {
			t.Fatalf("%q is lost from %q", text, edited)
		}
	})
}
