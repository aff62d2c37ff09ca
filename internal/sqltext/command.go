package sqltext

import (
	"math/bits"
	"slices"
)

// Command is a kind of statement, as a policy names it.
type Command uint8

// The kinds of statement.
const (
	CmdOther Command = iota
	CmdSelect
	CmdInsert
	CmdUpdate
	CmdDelete
	CmdMerge
	CmdCopy
	CmdTruncate
	CmdCreate
	CmdAlter
	CmdDrop
	CmdComment
	CmdGrant
	CmdRevoke
	CmdDo
	CmdCall
	CmdExplain
	CmdPrepare
	CmdExecute
	CmdDeallocate
	CmdDeclare
	CmdFetch
	CmdClose
	CmdBegin
	CmdCommit
	CmdRollback
	CmdSavepoint
	CmdSet
	CmdShow
	CmdDiscard
	CmdLock
	CmdListen
	CmdNotify
	CmdVacuum
	CmdAnalyze
	CmdReindex
	CmdCluster
	CmdRefresh
	CmdCheckpoint
	CmdLoad
	CmdReplication
)

// commands gives each command's name and the words that start it.
var commands = [...]struct {
	name  string
	leads []Word
}{
	CmdOther:      {"other", nil},
	CmdSelect:     {"select", []Word{KwSelect, KwValues, KwTable}},
	CmdInsert:     {"insert", []Word{KwInsert}},
	CmdUpdate:     {"update", []Word{KwUpdate}},
	CmdDelete:     {"delete", []Word{KwDelete}},
	CmdMerge:      {"merge", []Word{KwMerge}},
	CmdCopy:       {"copy", []Word{KwCopy}},
	CmdTruncate:   {"truncate", []Word{KwTruncate}},
	CmdCreate:     {"create", []Word{KwCreate, KwImport}},
	CmdAlter:      {"alter", []Word{KwAlter, KwReassign, KwSecurity}},
	CmdDrop:       {"drop", []Word{KwDrop}},
	CmdComment:    {"comment", []Word{KwComment}},
	CmdGrant:      {"grant", []Word{KwGrant}},
	CmdRevoke:     {"revoke", []Word{KwRevoke}},
	CmdDo:         {"do", []Word{KwDo}},
	CmdCall:       {"call", []Word{KwCall}},
	CmdExplain:    {"explain", []Word{KwExplain}},
	CmdPrepare:    {"prepare", []Word{KwPrepare}},
	CmdExecute:    {"execute", []Word{KwExecute}},
	CmdDeallocate: {"deallocate", []Word{KwDeallocate}},
	CmdDeclare:    {"declare", []Word{KwDeclare}},
	CmdFetch:      {"fetch", []Word{KwFetch, KwMove}},
	CmdClose:      {"close", []Word{KwClose}},
	CmdBegin:      {"begin", []Word{KwBegin, KwStart}},
	CmdCommit:     {"commit", []Word{KwCommit, KwEnd}},
	CmdRollback:   {"rollback", []Word{KwRollback, KwAbort}},
	CmdSavepoint:  {"savepoint", []Word{KwSavepoint, KwRelease}},
	CmdSet:        {"set", []Word{KwSet, KwReset}},
	CmdShow:       {"show", []Word{KwShow}},
	CmdDiscard:    {"discard", []Word{KwDiscard}},
	CmdLock:       {"lock", []Word{KwLock}},
	CmdListen:     {"listen", []Word{KwListen, KwUnlisten}},
	CmdNotify:     {"notify", []Word{KwNotify}},
	CmdVacuum:     {"vacuum", []Word{KwVacuum}},
	CmdAnalyze:    {"analyze", []Word{KwAnalyze, KwAnalyse}},
	CmdReindex:    {"reindex", []Word{KwReindex}},
	CmdCluster:    {"cluster", []Word{KwCluster}},
	CmdRefresh:    {"refresh", []Word{KwRefresh}},
	CmdCheckpoint: {"checkpoint", []Word{KwCheckpoint}},
	CmdLoad:       {"load", []Word{KwLoad}},
	CmdReplication: {"replication", []Word{
		KwIdentifySystem, KwTimelineHistory, KwStartReplication, KwBaseBackup, KwUploadManifest,
		KwCreateReplicationSlot, KwAlterReplicationSlot, KwReadReplicationSlot, KwDropReplicationSlot,
	}},
}

var commandLedBy = func() (table [len(wordNames)]Command) {
	for command, entry := range commands {
		for _, word := range entry.leads {
			table[word] = Command(command)
		}
	}
	return table
}()

func (c Command) String() string { return commands[c].name }

// CommandNamed returns the command with the given lower-case name.
func CommandNamed(name string) (Command, bool) {
	i := slices.Index(AllCommands.Names(), name)
	return Command(max(i, 0)), i >= 0
}

// CommandSet is a set of commands.
type CommandSet uint64

// Sets that callers share.
const (
	AllCommands CommandSet = 1<<len(commands) - 1
	// Writes are the commands that change rows and that EXPLAIN accepts.
	Writes CommandSet = 1<<CmdInsert | 1<<CmdUpdate | 1<<CmdDelete | 1<<CmdMerge
	// QueriesAndWrites are SELECT and Writes.
	QueriesAndWrites = 1<<CmdSelect | Writes
	// TransactionControl is BEGIN, COMMIT, ROLLBACK and savepoints.
	TransactionControl CommandSet = 1<<CmdBegin | 1<<CmdCommit | 1<<CmdRollback | 1<<CmdSavepoint
)

// Set returns the set that holds only c.
func (c Command) Set() CommandSet { return 1 << c }

// Has reports whether c is in the set.
func (s CommandSet) Has(c Command) bool { return s&c.Set() != 0 }

// Names lists the set's members in a fixed order.
func (s CommandSet) Names() []string {
	names := make([]string, 0, bits.OnesCount64(uint64(s)))
	for ; s != 0; s &= s - 1 {
		names = append(names, Command(bits.TrailingZeros64(uint64(s))).String())
	}
	return names
}
