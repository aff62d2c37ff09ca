package sqltext

// blockSyntax are the commands whose first words mean something else in PL/pgSQL.
const blockSyntax CommandSet = 1<<CmdOther | 1<<CmdBegin | 1<<CmdCommit | 1<<CmdDeclare | 1<<CmdExecute

// CommandsInBlock finds commands wherever PL/pgSQL can start one.
func (t *Text) CommandsInBlock() CommandSet {
	found := t.nestedWrites(-1, len(t.Tokens))
	defined := false
	for i, token := range t.Tokens {
		before, after := t.At(i-1), t.At(i+1)
		leads := i == 0 || before.Kind == Semicolon ||
			before.Is(KwBegin) || before.Is(KwThen) || before.Is(KwElse) || before.Is(KwLoop)
		// DDL runs to its semicolon, so it is read once.
		if defined = defined && before.Kind != Semicolon; leads && !defined {
			found |= t.privileges(i, len(t.Tokens))
			defined = token.Is(KwCreate) || token.Is(KwAlter)
		}
		switch {
		case token.Is(KwSelect), token.Is(KwPerform) && leads:
			found |= CmdSelect.Set()
		// A loop or a cursor may run a write.
		case token.Is(KwDelete) && after.Is(KwFrom) && (before.Is(KwIn) || before.Is(KwFor) || before.Is(KwIs)):
			found |= CmdDelete.Set()
		case token.Is(KwUpdate) && before.Is(KwFor) && t.ReachesSet(i+1):
			found |= CmdUpdate.Set()
		case leads && token.Kind == Bare && !t.assigns(after) && !after.Is(KwEnd) && !after.Is(KwElse):
			found |= commandLedBy[token.Word].Set()
		}
	}
	return found &^ blockSyntax
}

func (t *Text) assigns(token Token) bool {
	return token.Kind == Operator && t.SQL[token.End-1] == '='
}
