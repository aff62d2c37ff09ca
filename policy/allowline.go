package policy

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// AllowLine returns the `unless:` line that makes the rule let a shape pass.
// It repeats the rule's present exceptions, so it replaces any `unless` there.
func (r *Rule) AllowLine(shape [16]byte) string {
	return r.allowBefore + shapeID(shape).String() + r.allowAfter
}

// allowLineParts adds to a list of shapes only where it stands alone: beside
// another key, the shape would pass only when that key holds too.
func allowLineParts(unless alternatives) (before, after string) {
	var kept, listed []string
	for i := range unless {
		if m := &unless[i]; m.tests == testShape {
			listed = append(listed, flowItems(reflect.ValueOf(m.Shape))+", ")
		} else {
			kept = append(kept, "{"+strings.Join(flowPairs(&m.conditions), ", ")+"}")
		}
	}
	shapes := "{shape: [" + strings.Join(listed, "")
	if len(kept) == 0 {
		return "unless: " + shapes, "]}"
	}
	return "unless: [" + strings.Join(append(kept, shapes), ", "), "]}]"
}

// flowPairs writes the conditions that are set as YAML on one line.
func flowPairs(c *conditions) []string {
	fs := fields{byKey: map[string]field{}}
	fs.add(reflect.ValueOf(c).Elem())
	var pairs []string
	for _, key := range fs.keys {
		switch v := fs.byKey[key].value; {
		case v.IsNil():
		case v.Kind() == reflect.Slice:
			pairs = append(pairs, key+": ["+flowItems(v)+"]")
		default:
			pairs = append(pairs, fmt.Sprintf("%s: %v", key, v.Elem().Interface()))
		}
	}
	return pairs
}

var plainScalar = regexp.MustCompile(`^\w[\w./-]*$`)

func flowItems(list reflect.Value) string {
	items := make([]string, list.Len())
	for i := range items {
		items[i] = fmt.Sprint(list.Index(i).Interface())
		if !plainScalar.MatchString(items[i]) || slices.Contains([]string{"null", "Null", "NULL"}, items[i]) {
			items[i] = strconv.Quote(items[i])
		}
	}
	return strings.Join(items, ", ")
}

// Conditions returns the rule's `when` and `unless` as one line for people to read.
func (r *Rule) Conditions() string { return r.inWords }

func (r *Rule) wordConditions() string {
	var parts []string
	if r.when.tests != 0 {
		parts = append(parts, "when "+strings.Join(flowPairs(&r.when.conditions), ", "))
	}
	for i := range r.unless {
		parts = append(parts, "unless "+strings.Join(flowPairs(&r.unless[i].conditions), ", "))
	}
	return strings.Join(parts, "; ")
}
