package catalog

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryVersionOfALayeredMapKeepsItsContent(t *testing.T) {
	const keys = 3 * maxRecent
	random := rand.New(rand.NewPCG(1, 2))
	versions, models := []layered[int]{{}}, [][keys]*int{{}}
	for n := range 200 {
		changes, model := map[string]*int{}, models[n]
		for range random.IntN(40) {
			key := random.IntN(keys)
			if model[key] = nil; random.IntN(3) > 0 {
				model[key] = new(n)
			}
			changes[strconv.Itoa(key)] = model[key]
		}
		versions, models = append(versions, versions[n].with(changes)), append(models, model)
	}
	for n, m := range versions {
		require.LessOrEqual(t, len(m.recent), maxRecent)
		for key, want := range models[n] {
			require.Same(t, want, m.get(strconv.Itoa(key)), "key %d of version %d", key, n)
		}
	}
}
