package wiretest

import (
	"os"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// blockIn returns a page's first block of code in a language, without its indent.
func blockIn(page, language string) string {
	_, block, _ := strings.Cut(string(must(os.ReadFile("../../../"+page))), "```"+language+"\n")
	block, _, _ = strings.Cut(block, "```")
	indent := block[:len(block)-len(strings.TrimLeft(block, " "))]
	return strings.ReplaceAll("\n"+block, "\n"+indent, "\n")
}

func TestTheRecipeForAnalystsHolds(t *testing.T) {
	t.Parallel()
	server := pgtesting.Start(t, pgtest.Options{})
	s := newStackOn(t, server, server.Addr, blockIn("docs/analysts.md", "yaml"))
	s.direct("CREATE TABLE customers AS SELECT n, repeat('x', 2000) notes FROM generate_series(1, 20000) n;" + blockIn("docs/analysts.md", "sql"))
	url := s.url() + "&user=analyst&password=change%20me"
	described := s.tool(s.Addr(), s.database, "psql", url, "-v", "ON_ERROR_STOP=1", "-c", `\d`, "-c", `\d+ customers`, "-c", `\df *`, "-c", "TABLE information_schema.columns")
	wantText(t, described, "customers")
	c := dialRaw(t, url)
	c.do("SELECT n FROM customers LIMIT 10000", "SELECT_10000 ready:I")
	c.do("SELECT n FROM customers", "ERROR:54000 ready:I")
	c.do("SELECT json_agg(c) FROM customers c", "ERROR:54000 ready:I")
	c.do("COPY customers (n) TO STDOUT", "CopyOutResponse ERROR:54000 ready:I")
	c.do("UPDATE customers SET n = 0 WHERE n = 1", "ERROR:42501 ready:I")
}
