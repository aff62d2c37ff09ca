package daemon

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/pgmoat/pgmoat/internal/incident"
)

const saveBehaviourEvery = time.Minute

// behaviourFile is "" if there is no state folder.
func (d *Daemon) behaviourFile() string {
	if dir := d.initial.settings().State; dir != "" {
		return filepath.Join(dir, "behaviour.json")
	}
	return ""
}

// loadBehaviour sets a bad file aside: it is no reason to keep the door shut.
func (d *Daemon) loadBehaviour() {
	if path := d.behaviourFile(); path != "" {
		if err := d.guard.Tracker().Load(path); err != nil {
			_ = os.Rename(path, path+".unread") // or else the next save reports the trouble
			d.options.Diagnostics.Warn("clients' behaviour will be learned again, and the file now ends in .unread: " + err.Error())
		}
	}
}

// keepBehaviour saves what is known of the clients until ctx ends, and once more then.
func (d *Daemon) keepBehaviour(ctx context.Context) {
	path, failing := d.behaviourFile(), false
	for last := path == ""; !last; {
		last = !rest(ctx, saveBehaviourEvery)
		err := d.guard.Tracker().Save(path)
		if err != nil && !failing {
			d.options.Diagnostics.Error("clients' behaviour is not being saved: " + err.Error())
		}
		failing = err != nil
	}
}

// closeIncidents logs each incident once it is over, and all that are open when ctx ends.
func (d *Daemon) closeIncidents(ctx context.Context) {
	for last := false; !last; {
		last = !rest(ctx, time.Second)
		now := time.Now()
		if last {
			now = now.Add(incident.QuietFor)
		}
		for _, e := range d.incidents.Close(now) {
			d.guard.Emit(e)
		}
	}
}
