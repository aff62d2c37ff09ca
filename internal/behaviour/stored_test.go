package behaviour

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/policy"
)

func TestStateOfTheFirstReleaseOpensWhole(t *testing.T) {
	const v1 = "../../testdata/v1/state/behaviour.json"
	tracker, copied := NewTracker(time.Now(), policy.Watch{}), filepath.Join(t.TempDir(), "behaviour.json")
	if err := tracker.Load(v1); err != nil {
		t.Fatal(err)
	}
	if err := tracker.Save(copied); err != nil {
		t.Fatal(err)
	}
	read := func(path string) (file struct {
		Clients []struct {
			User, Address string
			Since, Norm   float64
			Hours         any
		}
		Roles any
	},
	) {
		data, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(data, &file) != nil || len(file.Clients) != 2 {
			t.Fatalf("%s: %v", data, err)
		}
		if file.Clients[0].User > file.Clients[1].User {
			slices.Reverse(file.Clients)
		}
		return file
	}
	if got, want := read(copied), read(v1); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
