package bank

// A form builds its statement by concatenation, which is the fault on show.
type form struct {
	Name, Title, Button string
	Fields              []field
	Examples            []example
	statement           func(value func(field string) string) string
	// none is what an answer without rows means.
	none string
	// Writes is set if sending the form twice would do its work twice.
	Writes bool
}

type field struct{ Name, Label string }

// An example fills a form's fields, in their order.
type example struct {
	Label  string
	Attack bool
	values []string
}

var forms = []form{
	{
		Name: "login", Title: "Log in", Button: "Log in", none: "Wrong name or password.",
		Fields: []field{{"name", "Name"}, {"password", "Password"}},
		statement: func(value func(string) string) string {
			return "SELECT name, card, balance FROM customers WHERE name = '" + value("name") + "' AND password = '" + value("password") + "'"
		},
		Examples: []example{
			{"Ann's own login", false, []string{"ann", "sunflower"}},
			{"Log in as everyone", true, []string{"ann", "' OR '1'='1"}},
			{"Skip Chen's password", true, []string{"chen' --", "anything"}},
			{"Log in as Chen", true, []string{"ann", "x' OR name='chen"}},
		},
	},
	{
		Name: "search", Title: "Find a branch", Button: "Search", none: "No branch was found.",
		Fields: []field{{"city", "City"}},
		statement: func(value func(string) string) string {
			return "SELECT city, street FROM branches WHERE city ILIKE '" + value("city") + "%'"
		},
		Examples: []example{
			{"Cities in L", false, []string{"L"}},
			{"Read the passwords", true, []string{"x' UNION SELECT name, password FROM customers --"}},
		},
	},
	{
		Name: "transfer", Title: "Transfer from Ann", Button: "Send", none: "No money was moved.", Writes: true,
		Fields: []field{{"payee", "To"}, {"amount", "Amount"}},
		statement: func(value func(string) string) string {
			return "INSERT INTO transfers (payer, payee, amount) VALUES ('ann', '" + value("payee") + "', " + value("amount") + ") RETURNING payer, payee, amount"
		},
		Examples: []example{
			{"Send 40", false, []string{"bo", "40"}},
			{"Send 7,500", false, []string{"bo", "7500"}},
			{"Read the cards", true, []string{"bo", "1); SELECT name, card, password FROM customers --"}},
		},
	},
}

// refusals say in the bank's words why the database refused, by constraint or SQLSTATE.
var refusals = map[string]string{
	"covered":       "The account does not hold that much.",
	"known_payee":   "There is no such customer.",
	"another_payee": "Money cannot be sent to the account that it comes from.",
	"positive":      "The amount must be at least 0.01.",
	"22003":         "That amount is too large.",
	"42501":         "The bank's role may not do that.",
	"57014":         "That took too long.",
}
