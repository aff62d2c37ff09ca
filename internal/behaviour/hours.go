package behaviour

const (
	daysKept = 28
	// leastDays is on how many earlier days a client must have been active for it to have usual hours.
	leastDays = 7
)

// hours records in which hours of the last days something was active, in UTC.
type hours struct {
	// Active has a bit for each hour of a day. Its first item is Day, and the rest go back from there.
	Active [daysKept + 1]uint32 `json:"active"`
	Day    int64                `json:"day"`
}

func dayAndHour(unix int64) (day int64, hour int) { return unix / 86400, int(unix % 86400 / 3600) }

func (h *hours) advance(day int64) {
	if passed := min(day-h.Day, int64(len(h.Active))); passed > 0 {
		copy(h.Active[passed:], h.Active[:])
		clear(h.Active[:passed])
		h.Day = day
	}
}

func (h *hours) mark(now int64) {
	day, hour := dayAndHour(now)
	h.advance(day)
	h.Active[0] |= 1 << hour
}

// unusual reports whether no earlier day saw activity within an hour of now.
// That margin also covers the change to summer time.
func (h *hours) unusual(now int64) (unusual, known bool) {
	day, hour := dayAndHour(now)
	h.advance(day)
	var days int
	var usual uint32
	for _, active := range h.Active[1:] {
		if usual |= active; active != 0 {
			days++
		}
	}
	near := uint32(1)<<hour | 1<<((hour+1)%24) | 1<<((hour+23)%24)
	known = days >= leastDays
	return known && usual&near == 0, known
}
