#include "config/cluster_settings.hpp"

#include "protocol/base/address.hpp"
#include "protocol/base/text.hpp"

namespace helix::config {

void ClusterConfig::validate() const {
  if (read_address(listen).port == 0)
    fail(ErrorKind::invalid_params, "listen needs a port that peers can know");
  for (const std::string& peer : peers) read_address(peer);
  if (slots.value_or(0) < 0) fail(ErrorKind::invalid_params, "slots cannot be negative");
  if (role == NodeRole::executor && peers.empty())
    fail(ErrorKind::invalid_params, "an executor needs the replicas' addresses in peers");
  for (const std::string& url : etcd) {
    if (url.find('@') != std::string::npos)
      fail(ErrorKind::invalid_params,
           "an etcd address takes no login; give a client certificate in etcd_certs");
    if (!url.starts_with("http://") && !url.starts_with("https://"))
      fail(ErrorKind::invalid_params, "the etcd address \"{}\" must begin with http:// or https://",
           one_line(url));
  }
  if (!etcd_prefix.ends_with('/')) fail(ErrorKind::invalid_params, "etcd_prefix must end with a slash");
}

}  // namespace helix::config
