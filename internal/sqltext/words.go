package sqltext

// Word identifies a known keyword or name. Zero is any other word.
type Word uint16

// The known words.
const (
	_ Word = iota
	KwAbort
	KwAll
	KwAlter
	KwAlterReplicationSlot
	KwAnalyse
	KwAnalyze
	KwAnd
	KwAs
	KwAtomic
	KwBaseBackup
	KwBegin
	KwCall
	KwCheckpoint
	KwClose
	KwCluster
	KwComment
	KwCommit
	KwCopy
	KwCreate
	KwCreateReplicationSlot
	KwCursor
	KwDeallocate
	KwDeclare
	KwDelete
	KwDiscard
	KwDo
	KwDrop
	KwDropReplicationSlot
	KwElse
	KwEnd
	KwExecute
	KwExplain
	KwFalse
	KwFetch
	KwFor
	KwFrom
	KwFunction
	KwGrant
	KwIdentifySystem
	KwImport
	KwIn
	KwInsert
	KwInto
	KwKey
	KwListen
	KwLoad
	KwLock
	KwMerge
	KwMove
	KwNot
	KwNotify
	KwNull
	KwOr
	KwPrepare
	KwPrepared
	KwProcedure
	KwReadReplicationSlot
	KwReassign
	KwRefresh
	KwReindex
	KwRelease
	KwReset
	KwRevoke
	KwRollback
	KwSavepoint
	KwSecurity
	KwSelect
	KwSet
	KwShow
	KwStart
	KwStartReplication
	KwStdin
	KwTable
	KwThen
	KwTimelineHistory
	KwTransaction
	KwTrue
	KwTruncate
	KwUescape
	KwUnion
	KwUnlisten
	KwUpdate
	KwUploadManifest
	KwUsing
	KwVacuum
	KwValues
	KwVerbose
	KwWhere
	KwWith
)

var wordNames = [...]string{
	KwAbort:                 "abort",
	KwAll:                   "all",
	KwAlter:                 "alter",
	KwAlterReplicationSlot:  "alter_replication_slot",
	KwAnalyse:               "analyse",
	KwAnalyze:               "analyze",
	KwAnd:                   "and",
	KwAs:                    "as",
	KwAtomic:                "atomic",
	KwBaseBackup:            "base_backup",
	KwBegin:                 "begin",
	KwCall:                  "call",
	KwCheckpoint:            "checkpoint",
	KwClose:                 "close",
	KwCluster:               "cluster",
	KwComment:               "comment",
	KwCommit:                "commit",
	KwCopy:                  "copy",
	KwCreate:                "create",
	KwCreateReplicationSlot: "create_replication_slot",
	KwCursor:                "cursor",
	KwDeallocate:            "deallocate",
	KwDeclare:               "declare",
	KwDelete:                "delete",
	KwDiscard:               "discard",
	KwDo:                    "do",
	KwDrop:                  "drop",
	KwDropReplicationSlot:   "drop_replication_slot",
	KwElse:                  "else",
	KwEnd:                   "end",
	KwExecute:               "execute",
	KwExplain:               "explain",
	KwFalse:                 "false",
	KwFetch:                 "fetch",
	KwFor:                   "for",
	KwFrom:                  "from",
	KwFunction:              "function",
	KwGrant:                 "grant",
	KwIdentifySystem:        "identify_system",
	KwImport:                "import",
	KwIn:                    "in",
	KwInsert:                "insert",
	KwInto:                  "into",
	KwKey:                   "key",
	KwListen:                "listen",
	KwLoad:                  "load",
	KwLock:                  "lock",
	KwMerge:                 "merge",
	KwMove:                  "move",
	KwNot:                   "not",
	KwNotify:                "notify",
	KwNull:                  "null",
	KwOr:                    "or",
	KwPrepare:               "prepare",
	KwPrepared:              "prepared",
	KwProcedure:             "procedure",
	KwReadReplicationSlot:   "read_replication_slot",
	KwReassign:              "reassign",
	KwRefresh:               "refresh",
	KwReindex:               "reindex",
	KwRelease:               "release",
	KwReset:                 "reset",
	KwRevoke:                "revoke",
	KwRollback:              "rollback",
	KwSavepoint:             "savepoint",
	KwSecurity:              "security",
	KwSelect:                "select",
	KwSet:                   "set",
	KwShow:                  "show",
	KwStart:                 "start",
	KwStartReplication:      "start_replication",
	KwStdin:                 "stdin",
	KwTable:                 "table",
	KwThen:                  "then",
	KwTimelineHistory:       "timeline_history",
	KwTransaction:           "transaction",
	KwTrue:                  "true",
	KwTruncate:              "truncate",
	KwUescape:               "uescape",
	KwUnion:                 "union",
	KwUnlisten:              "unlisten",
	KwUpdate:                "update",
	KwUploadManifest:        "upload_manifest",
	KwUsing:                 "using",
	KwVacuum:                "vacuum",
	KwValues:                "values",
	KwVerbose:               "verbose",
	KwWhere:                 "where",
	KwWith:                  "with",
}

// String returns the word in lower case.
func (w Word) String() string { return wordNames[w] }

// wordTable is an open-addressed hash table, sparse enough that most other
// words land on an empty slot.
var wordTable = func() (table [wordTableSize]Word) {
	for word, name := range wordNames[1:] {
		slot := wordSlot([]byte(name))
		for table[slot] != 0 {
			slot = (slot + 1) % wordTableSize
		}
		table[slot] = Word(word + 1)
	}
	return table
}()

const (
	wordTableBits = 13
	wordTableSize = 1 << wordTableBits
)

// wordSlot hashes a word's length and four of its bytes, ignoring letter case.
func wordSlot(word []byte) uint32 {
	n := len(word)
	sample := uint32(word[0]) | uint32(word[n/3])<<8 | uint32(word[2*n/3])<<16 | uint32(word[n-1])<<24
	return ((sample | 0x20202020) + uint32(n)*0x9E3779B9) * 0x85EBCA6B >> (32 - wordTableBits)
}

func lookUpWord(word []byte) Word {
	if len(word) == 0 {
		return 0
	}
	for slot := wordSlot(word); ; slot = (slot + 1) % wordTableSize {
		if found := wordTable[slot]; found == 0 || equalFold(word, wordNames[found]) {
			return found
		}
	}
}

func equalFold(word []byte, lower string) bool {
	if len(word) != len(lower) {
		return false
	}
	for i, b := range word {
		if lowerASCII(b) != lower[i] {
			return false
		}
	}
	return true
}
