package publish

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Digest identifies an API. Whether a POST is marked destructive does not count:
// stored imports differ in that, and [Library.Hints] makes the same of both.
func Digest(kinds source.Kinds, api mapping.API) (string, error) {
	sources := kinds.Open(&api)
	api.Endpoints = slices.Clone(api.Endpoints)
	for i, e := range api.Endpoints {
		if method, _ := sources.Source(&e).Operation(); method == http.MethodPost {
			api.Endpoints[i].Hints.Destructive = false
		}
	}
	data, err := json.Marshal(api)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16]), err
}
