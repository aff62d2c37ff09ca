package timing

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestStateOfTheFirstReleaseOpensWhole(t *testing.T) {
	const v1 = "../testdata/v1/state"
	dir, p := t.TempDir(), newBench().Predictor
	if err := os.CopyFS(dir, os.DirFS(v1)); err != nil {
		t.Fatal(err)
	}
	store, err := OpenStore(p, dir, func(err error) { t.Error(err) })
	if err != nil {
		t.Fatal(err)
	}
	p.lessonChanges.Add(1)
	if err := store.Save(); err != nil {
		t.Fatal(err)
	}
	read := func(dir string) (history historyFile, lessons any) {
		for name, into := range map[string]any{"history.json": &history, "learned.json": &lessons} {
			data, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil || json.Unmarshal(data, into) != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		slices.SortFunc(history.Records, func(a, b storedRecord) int { return strings.Compare(a.Shape, b.Shape) })
		return history, lessons
	}
	oldHistory, oldLessons := read(v1)
	history, lessons := read(dir)
	if len(history.Records) < 60 || !reflect.DeepEqual(history.Records, oldHistory.Records) || !reflect.DeepEqual(history.Scores, oldHistory.Scores) {
		t.Error("run times were lost")
	}
	if slowest := p.Slowest(1)[0]; slowest.Typical.Seconds() < 1.2 {
		t.Errorf("the slowest statement is %+v", slowest)
	}
	if !reflect.DeepEqual(lessons, oldLessons) {
		t.Error("the model or its samples were lost")
	}
}
