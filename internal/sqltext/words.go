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
	KwAny
	KwArray
	KwAs
	KwAsc
	KwAt
	KwAtomic
	KwBaseBackup
	KwBegin
	KwBetween
	KwBoth
	KwBy
	KwCall
	KwCase
	KwCast
	KwCheckpoint
	KwClose
	KwCluster
	KwCollate
	KwComment
	KwCommit
	KwConflict
	KwCopy
	KwCount
	KwCreate
	KwCreateReplicationSlot
	KwCross
	KwCurrent
	KwCurrentCatalog
	KwCurrentDate
	KwCurrentRole
	KwCurrentSchema
	KwCurrentTime
	KwCurrentTimestamp
	KwCurrentUser
	KwCursor
	KwDeallocate
	KwDeclare
	KwDefault
	KwDelete
	KwDesc
	KwDiscard
	KwDistinct
	KwDo
	KwDrop
	KwDropReplicationSlot
	KwElse
	KwEnd
	KwEscape
	KwExcept
	KwExecute
	KwExists
	KwExplain
	KwExtract
	KwFalse
	KwFetch
	KwFilter
	KwFor
	KwFrom
	KwFull
	KwFunction
	KwGrant
	KwGroup
	KwHaving
	KwIdentifySystem
	KwIlike
	KwImport
	KwIn
	KwInner
	KwInsert
	KwIntersect
	KwInterval
	KwInto
	KwIs
	KwIsnull
	KwJoin
	KwKey
	KwLanguage
	KwLateral
	KwLeading
	KwLeft
	KwLike
	KwLimit
	KwListen
	KwLoad
	KwLocaltime
	KwLocaltimestamp
	KwLock
	KwLoop
	KwMerge
	KwMove
	KwNatural
	KwNot
	KwNotify
	KwNotnull
	KwNull
	KwOf
	KwOffset
	KwOn
	KwOnly
	KwOperator
	KwOr
	KwOrder
	KwOuter
	KwOver
	KwPerform
	KwPrecision
	KwPrepare
	KwPrepared
	KwProcedure
	KwProgram
	KwReadReplicationSlot
	KwReassign
	KwRecursive
	KwRefresh
	KwReindex
	KwRelease
	KwReset
	KwReturning
	KwRevoke
	KwRight
	KwRollback
	KwRow
	KwSavepoint
	KwSecurity
	KwSelect
	KwSessionUser
	KwSet
	KwShow
	KwSimilar
	KwSome
	KwStart
	KwStartReplication
	KwStdin
	KwSum
	KwSymmetric
	KwTable
	KwThen
	KwTime
	KwTimelineHistory
	KwTo
	KwTrailing
	KwTransaction
	KwTrue
	KwTruncate
	KwUescape
	KwUnion
	KwUnknown
	KwUnlisten
	KwUpdate
	KwUploadManifest
	KwUser
	KwUsing
	KwVacuum
	KwValues
	KwVarying
	KwVerbose
	KwWhen
	KwWhere
	KwWindow
	KwWith
	KwWithin
	KwWithout
	KwZone
)

var wordNames = [...]string{
	KwAbort:                 "abort",
	KwAll:                   "all",
	KwAlter:                 "alter",
	KwAlterReplicationSlot:  "alter_replication_slot",
	KwAnalyse:               "analyse",
	KwAnalyze:               "analyze",
	KwAnd:                   "and",
	KwAny:                   "any",
	KwArray:                 "array",
	KwAs:                    "as",
	KwAsc:                   "asc",
	KwAt:                    "at",
	KwAtomic:                "atomic",
	KwBaseBackup:            "base_backup",
	KwBegin:                 "begin",
	KwBetween:               "between",
	KwBoth:                  "both",
	KwBy:                    "by",
	KwCall:                  "call",
	KwCase:                  "case",
	KwCast:                  "cast",
	KwCheckpoint:            "checkpoint",
	KwClose:                 "close",
	KwCluster:               "cluster",
	KwCollate:               "collate",
	KwComment:               "comment",
	KwCommit:                "commit",
	KwConflict:              "conflict",
	KwCopy:                  "copy",
	KwCount:                 "count",
	KwCreate:                "create",
	KwCreateReplicationSlot: "create_replication_slot",
	KwCross:                 "cross",
	KwCurrent:               "current",
	KwCurrentCatalog:        "current_catalog",
	KwCurrentDate:           "current_date",
	KwCurrentRole:           "current_role",
	KwCurrentSchema:         "current_schema",
	KwCurrentTime:           "current_time",
	KwCurrentTimestamp:      "current_timestamp",
	KwCurrentUser:           "current_user",
	KwCursor:                "cursor",
	KwDeallocate:            "deallocate",
	KwDeclare:               "declare",
	KwDefault:               "default",
	KwDelete:                "delete",
	KwDesc:                  "desc",
	KwDiscard:               "discard",
	KwDistinct:              "distinct",
	KwDo:                    "do",
	KwDrop:                  "drop",
	KwDropReplicationSlot:   "drop_replication_slot",
	KwElse:                  "else",
	KwEnd:                   "end",
	KwEscape:                "escape",
	KwExcept:                "except",
	KwExecute:               "execute",
	KwExists:                "exists",
	KwExplain:               "explain",
	KwExtract:               "extract",
	KwFalse:                 "false",
	KwFetch:                 "fetch",
	KwFilter:                "filter",
	KwFor:                   "for",
	KwFrom:                  "from",
	KwFull:                  "full",
	KwFunction:              "function",
	KwGrant:                 "grant",
	KwGroup:                 "group",
	KwHaving:                "having",
	KwIdentifySystem:        "identify_system",
	KwIlike:                 "ilike",
	KwImport:                "import",
	KwIn:                    "in",
	KwInner:                 "inner",
	KwInsert:                "insert",
	KwIntersect:             "intersect",
	KwInterval:              "interval",
	KwInto:                  "into",
	KwIs:                    "is",
	KwIsnull:                "isnull",
	KwJoin:                  "join",
	KwKey:                   "key",
	KwLanguage:              "language",
	KwLateral:               "lateral",
	KwLeading:               "leading",
	KwLeft:                  "left",
	KwLike:                  "like",
	KwLimit:                 "limit",
	KwListen:                "listen",
	KwLoad:                  "load",
	KwLocaltime:             "localtime",
	KwLocaltimestamp:        "localtimestamp",
	KwLock:                  "lock",
	KwLoop:                  "loop",
	KwMerge:                 "merge",
	KwMove:                  "move",
	KwNatural:               "natural",
	KwNot:                   "not",
	KwNotify:                "notify",
	KwNotnull:               "notnull",
	KwNull:                  "null",
	KwOf:                    "of",
	KwOffset:                "offset",
	KwOn:                    "on",
	KwOnly:                  "only",
	KwOperator:              "operator",
	KwOr:                    "or",
	KwOrder:                 "order",
	KwOuter:                 "outer",
	KwOver:                  "over",
	KwPerform:               "perform",
	KwPrecision:             "precision",
	KwPrepare:               "prepare",
	KwPrepared:              "prepared",
	KwProcedure:             "procedure",
	KwProgram:               "program",
	KwReadReplicationSlot:   "read_replication_slot",
	KwReassign:              "reassign",
	KwRecursive:             "recursive",
	KwRefresh:               "refresh",
	KwReindex:               "reindex",
	KwRelease:               "release",
	KwReset:                 "reset",
	KwReturning:             "returning",
	KwRevoke:                "revoke",
	KwRight:                 "right",
	KwRollback:              "rollback",
	KwRow:                   "row",
	KwSavepoint:             "savepoint",
	KwSecurity:              "security",
	KwSelect:                "select",
	KwSessionUser:           "session_user",
	KwSet:                   "set",
	KwShow:                  "show",
	KwSimilar:               "similar",
	KwSome:                  "some",
	KwStart:                 "start",
	KwStartReplication:      "start_replication",
	KwStdin:                 "stdin",
	KwSum:                   "sum",
	KwSymmetric:             "symmetric",
	KwTable:                 "table",
	KwThen:                  "then",
	KwTime:                  "time",
	KwTimelineHistory:       "timeline_history",
	KwTo:                    "to",
	KwTrailing:              "trailing",
	KwTransaction:           "transaction",
	KwTrue:                  "true",
	KwTruncate:              "truncate",
	KwUescape:               "uescape",
	KwUnion:                 "union",
	KwUnknown:               "unknown",
	KwUnlisten:              "unlisten",
	KwUpdate:                "update",
	KwUploadManifest:        "upload_manifest",
	KwUser:                  "user",
	KwUsing:                 "using",
	KwVacuum:                "vacuum",
	KwValues:                "values",
	KwVarying:               "varying",
	KwVerbose:               "verbose",
	KwWhen:                  "when",
	KwWhere:                 "where",
	KwWindow:                "window",
	KwWith:                  "with",
	KwWithin:                "within",
	KwWithout:               "without",
	KwZone:                  "zone",
}

// Words is one more than the highest [Word].
const Words = Word(len(wordNames))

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
