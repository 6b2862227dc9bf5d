package probe

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"testing"

	"github.com/tokbeat/tokbeat/probe/internal/capture"
)

func TestAProxysFaultsHaveTheirOwnRemedies(t *testing.T) {
	r := remote{origin: &url.URL{Scheme: "https", Host: "llm.test"}}
	for want, err := range map[string]error{
		"--ca FILE":               &tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}},
		"password in HTTPS_PROXY": capture.TunnelError(407),
		"NO_PROXY":                capture.TunnelError(403),
	} {
		what, remedy := r.diagnose(&capture.ProxyError{Address: "p:1", Err: err})
		contains(t, what, "proxy p:1")
		contains(t, remedy, want)
	}
}
