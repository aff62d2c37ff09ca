package proxy

import "sync/atomic"

// memory is one connection's part of Limits.BufferedBytes.
type memory struct {
	all     *atomic.Int64
	limit   int64
	charged atomic.Int64
	// kept is what prepared statements and portals hold. It is guarded by the ledger.
	kept int64
}

// charge counts bytes against the limit for all clients, or gives them back if negative.
func (m *memory) charge(bytes int64) bool {
	if m.all.Add(bytes) > m.limit && bytes > 0 {
		m.all.Add(-bytes)
		return false
	}
	m.charged.Add(bytes)
	return true
}

// keep charges for what a name holds. An ordinary driver's statement cache is
// free, so that it never depends on other clients, and none may take more than half.
func (m *memory) keep(bytes int) bool {
	free, total := m.limit/128, m.kept+int64(bytes)
	if max(total, m.kept) > free && (bytes > 0 && total > m.limit/2 || !m.charge(max(total, free)-max(m.kept, free))) {
		return false
	}
	m.kept = total
	return true
}

func (m *memory) release() { m.all.Add(-m.charged.Load()) }

func (m *memory) exhausted() *Refusal {
	return refusef(codeOutOfMemory, "large and prepared statements fill the %d bytes set aside for all clients, or this connection's half", m.limit).
		withHint("Try again, close prepared statements that are not needed, or raise limits.buffered_bytes.")
}
