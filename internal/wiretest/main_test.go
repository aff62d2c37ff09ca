package wiretest

import (
	"os"
	"testing"

	"github.com/pgmoat/pgmoat/internal/pgtest/pgtesting"
	"github.com/pgmoat/pgmoat/internal/sqltree/worker"
)

// The firewall runs inside the tests, so its parser processes are this binary too.
func TestMain(m *testing.M) { os.Exit(worker.Or(func() int { return pgtesting.Main(m) })) }
