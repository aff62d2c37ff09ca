package sqlsyntax_test

import (
	"os"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func TestMain(m *testing.M) { os.Exit(pgtesting.Main(m)) }
