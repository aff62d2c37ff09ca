package worker

import "strings"

// subjectFields hold the name of what a statement makes or alters, where that is
// neither a relation nor a function.
var subjectFields = []string{"typeName", "domainname", "defnames", "collname", "conversion_name", "dictname", "cfgname", "opclassname", "opfamilyname"}

// definition records what DDL names by plain words, which the walk cannot tell from other words.
func (w *walker) definition(kind string, node object) {
	for _, field := range subjectFields {
		w.schemaOf(words(node[field]))
	}
	for _, field := range []string{"schemaname", "newschema", "local_schema"} {
		w.schema(node[field])
	}
	switch kind {
	case "DropStmt":
		w.objects(node["removeType"], as[[]any](node["objects"])...)
	case "CommentStmt", "SecLabelStmt", "AlterExtensionContentsStmt":
		w.objects(node["objtype"], node["object"])
	case "AlterOwnerStmt", "AlterObjectSchemaStmt":
		w.objects(node["objectType"], node["object"])
	case "GrantStmt":
		objectType := node["objtype"]
		if node["targtype"] == "ACL_TARGET_ALL_IN_SCHEMA" {
			objectType = "OBJECT_SCHEMA"
		}
		w.objects(objectType, as[[]any](node["objects"])...)
	case "RenameStmt":
		w.rename(node)
	case "AlterDefaultPrivilegesStmt", "CreateExtensionStmt":
		for _, item := range as[[]any](node["options"]) {
			if option := as[object](as[object](item)["DefElem"]); option["defname"] == "schema" || option["defname"] == "schemas" {
				w.objects("OBJECT_SCHEMA", option["arg"])
			}
		}
	case "ReindexStmt", "PublicationObjSpec":
		if node["kind"] == "REINDEX_OBJECT_SCHEMA" || node["pubobjtype"] == "PUBLICATIONOBJ_TABLES_IN_SCHEMA" {
			w.schema(node["name"])
		}
	case "DefineStmt":
		w.defining = true
	}
}

func (w *walker) rename(node object) {
	switch objectType := node["renameType"]; {
	case objectType == "OBJECT_SCHEMA":
		w.schema(node["subname"])
		w.schema(node["newname"])
	case objectType == "OBJECT_DOMCONSTRAINT":
		w.schemaOf(words(node["object"]))
	case node["subname"] == nil:
		w.objects(objectType, node["object"], object{"String": object{"sval": node["newname"]}})
	}
}

// objects records what DROP, COMMENT and their like name by a list of words.
func (w *walker) objects(objectType any, objects ...any) {
	for _, item := range objects {
		parts := words(item)
		switch strings.TrimPrefix(as[string](objectType), "OBJECT_") {
		case "SCHEMA":
			w.Schemas = append(w.Schemas, parts...)
		case "COLUMN", "TRIGGER", "RULE", "POLICY", "TABCONSTRAINT":
			parts = parts[:max(len(parts)-1, 0)]
			fallthrough
		case "TABLE", "VIEW", "MATVIEW", "FOREIGN_TABLE", "SEQUENCE", "INDEX":
			w.Tables, w.Written = appendName(w.Tables, parts), appendName(w.Written, parts)
		case "DOMCONSTRAINT":
			w.schemaOf(parts[:max(len(parts)-1, 0)])
		case "OPCLASS", "OPFAMILY": // the access method comes first
			w.schemaOf(parts[min(len(parts), 1):])
		case "TYPE", "DOMAIN", "COLLATION", "CONVERSION", "STATISTIC_EXT", "TSCONFIGURATION", "TSDICTIONARY", "TSPARSER", "TSTEMPLATE":
			w.schemaOf(parts)
		}
	}
}

func (w *walker) schema(name any) {
	if schema, ok := name.(string); ok {
		w.Schemas = append(w.Schemas, schema)
	}
}

// schemaOf records the schema of a name, if it has one.
func (w *walker) schemaOf(parts []string) {
	if len(parts) > 1 {
		w.Schemas = append(w.Schemas, parts[len(parts)-2])
	}
}
