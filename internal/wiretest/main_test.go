package wiretest

import (
	"os"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqltree/worker"
)

// The firewall runs inside the tests, so its parser processes are this binary too.
func TestMain(m *testing.M) { os.Exit(worker.Or(m.Run)) }
