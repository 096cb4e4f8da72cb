#pragma once

namespace fairlead {

// Makes one visitor for std::visit out of a lambda per alternative.
template <class... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};

}  // namespace fairlead
