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

// keepTime moves all that counts seconds. When ctx ends, so do the open incidents.
func (d *Daemon) keepTime(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			d.closeIncidents(time.Now().Add(incident.QuietFor))
			return
		case now := <-ticker.C:
			d.guard.Tick(now)
			d.closeIncidents(now)
			if d.admin != nil {
				d.admin.console.Tick(now)
			}
		}
	}
}

func (d *Daemon) closeIncidents(now time.Time) {
	for _, e := range d.incidents.Close(now) {
		d.guard.Emit(e)
	}
}
