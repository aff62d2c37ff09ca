package wiretest

import (
	"os"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqltree/worker"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// The firewall runs inside the tests, so its parser processes are this binary too.
func TestMain(m *testing.M) { os.Exit(worker.Or(func() int { return pgtesting.Main(m) })) }
