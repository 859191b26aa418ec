package catalog

import (
	"encoding/json"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A packedMapping is a mapping whose rules stay as they are stored. Decoded they
// are several times the size, and a tool reads its own only once.
type packedMapping struct {
	mapping.Mapping
	Endpoints map[string]json.RawMessage `json:"endpoints"`
}

// rules returns the rules of the endpoint with the key.
func (m *packedMapping) rules(key string) (rules mapping.Rules, err error) {
	if packed, ok := m.Endpoints[key]; ok {
		if err := json.Unmarshal(packed, &rules); err != nil {
			return rules, fmt.Errorf("the stored rules of endpoint %q are unreadable: %w", key, err)
		}
	}
	return rules, nil
}

// shareText makes a row use the loader's one copy of each text that the rows of
// a publisher have in common.
func (l *loader) shareText(row *toolrows.Row) {
	for _, text := range [...]*string{
		(*string)(&row.Publisher.Kind), &row.Publisher.ID, &row.PublisherName, &row.Mapping, &row.Target, &row.Method,
		&row.Defaults.Policy, &row.Defaults.Auth, &row.Rules.Policy, &row.Rules.Auth, &row.Required,
	} {
		if shared, ok := l.texts[*text]; ok {
			*text = shared
		} else {
			l.texts[*text] = *text
		}
	}
}
