package discovery

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

const (
	maxKeywords      = 20
	maxKeywordLength = 64
	// separators are the comma, and what people type for one.
	separators = ",;\n，、；،"
)

// Keywords are further words and phrases by which a search finds a tool, with commas
// between them, as in "find, look up". There may be 20, of 64 characters each.
// No model is shown them. In JSON and in a manifest they are a list.
type Keywords string

// List returns each keyword, without the space around it.
func (k Keywords) List() (list []string) {
	for keyword := range strings.FieldsFuncSeq(string(k), func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if keyword = strings.TrimSpace(keyword); keyword != "" {
			list = append(list, keyword)
		}
	}
	return list
}

// IsZero reports whether there is no keyword.
func (k Keywords) IsZero() bool { return len(k.List()) == 0 }

// Validate returns an error if there are too many keywords, or one is too long.
func (k Keywords) Validate() error {
	list := k.List()
	if len(list) > maxKeywords {
		return fmt.Errorf("there are %d keywords, and a tool may have %d", len(list), maxKeywords)
	}
	for _, keyword := range list {
		if utf8.RuneCountInString(keyword) > maxKeywordLength {
			return fmt.Errorf("the keyword that begins %.20q has more than %d characters; put commas between keywords", keyword, maxKeywordLength)
		}
	}
	return nil
}

// MarshalJSON writes a list.
func (k Keywords) MarshalJSON() ([]byte, error) { return json.Marshal(append([]string{}, k.List()...)) }

// UnmarshalJSON reads a list, or one text with commas. A number, such as 404, is a keyword too.
func (k *Keywords) UnmarshalJSON(data []byte) error {
	root, err := jsontree.Parse(data, jsontree.Strict, jsontree.AnyDepth)
	if err != nil {
		return err
	}
	items := root.Items()
	if !root.Is(jsontree.Array) {
		items = append(items, root)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if item.Is(jsontree.Array) || item.Is(jsontree.Object) {
			return errors.New("must be a list of words or phrases, as in [find, look up]")
		}
		texts[i] = item.Scalar()
	}
	*k = Keywords(strings.Join(Keywords(strings.Join(texts, ",")).List(), ", "))
	return nil
}
